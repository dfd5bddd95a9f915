package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/optim"
)

func TestAFrozenParameterIsLeftAlone(t *testing.T) {
	type stepper interface {
		Step(func(*graph.Tape) graph.Tensor, ...graph.Option) (float64, error)
	}
	for name, newOptimizer := range map[string]func(ws ...*graph.Var) stepper{
		"AdamW":    func(ws ...*graph.Var) stepper { return optim.NewAdamW(ws, 0.1) },
		"in place": func(ws ...*graph.Var) stepper { return optim.NewSGD(ws, 0.1, optim.Momentum(0.5), optim.InPlace()) },
		"L-BFGS":   func(ws ...*graph.Var) stepper { return optim.NewLBFGS(ws, 0.1, optim.Iterations(2)) },
	} {
		a, b := newWeight(), newWeight()
		opt := newOptimizer(a, b)
		for _, frozen := range []bool{false, true, false} {
			a.SetFrozen(frozen)
			oldA, oldB := valueOf(a), valueOf(b)
			_, err := opt.Step(squares(a, b))
			require.NoError(t, err, name)
			assert.Equal(t, frozen, assert.ObjectsAreEqual(oldA, valueOf(a)), name)
			assert.NotEqual(t, oldB, valueOf(b), name)
		}
		a.SetFrozen(true)
		_, err := opt.Step(squares(a))
		assert.ErrorContains(t, err, "reaches no parameter", name)
	}
}

func TestAFrozenParameterIsNotInTheClippedNorm(t *testing.T) {
	frozen, w := newWeight(), graph.NewVar(graph.New([]float64{3, 4}))
	opt := optim.NewSGD([]*graph.Var{frozen, w}, 1, optim.ClipNorm(1))
	frozen.SetFrozen(true)
	step(t, opt, frozen, w)
	assert.InDeltaSlice(t, []float64{2.4, 3.2}, valueOf(w), 1e-6)
}

func TestFreezingHoldsBackAnAccumulatedGradient(t *testing.T) {
	frozen, w := newWeight(), newWeight()
	opt := optim.NewSGD([]*graph.Var{frozen, w}, 0.25)
	_, err := opt.Accumulate(1, squares(frozen, w))
	require.NoError(t, err)
	frozen.SetFrozen(true)
	require.NoError(t, opt.Update())
	assert.Equal(t, []float64{1, -2}, valueOf(frozen))
	assert.Equal(t, []float64{0.5, -1}, valueOf(w))
}

func TestAParameterThatIsUnfrozenTooLateIsAnError(t *testing.T) {
	body, head := newWeight(), newWeight()
	layers.Freeze(body)
	opt := optim.NewSGD(layers.Params([]any{body, head}), 0.25)
	step(t, opt, body, head)
	layers.Unfreeze(body)
	_, err := opt.Step(squares(body, head))
	assert.ErrorContains(t, err, "has been unfrozen, but no optimizer has it")
	step(t, opt, head)

	optim.NewSGD([]*graph.Var{body}, 0.25)
	step(t, opt, body, head)
	layers.Freeze(body) // as a GAN may do to its critic
	layers.Unfreeze(body)
	step(t, opt, body, head)

	layers.Freeze(body)
	assert.ErrorContains(t, graph.Try(func() { layers.Unfreeze(layers.Params(body)) }), "give the layer itself")
}
