package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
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
