package optim_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// A run is a model with something that trains it, one stage at a time.
type run struct {
	model
	graph.Stateful
	stage func(i int, loss func(*graph.Tape) graph.Tensor) error
}

func runs() map[string]func(model) run {
	all := map[string]func(model) run{
		"LBFGS": func(m model) run {
			opt := optim.NewLBFGS(m, 1, optim.Iterations(4), optim.History(3), optim.StrongWolfe())
			return run{m, opt, func(_ int, loss func(*graph.Tape) graph.Tensor) error {
				_, err := opt.Step(loss)
				return err
			}}
		},
		"Accumulate": func(m model) run {
			opt := recipes["OneCycle/AdamW"](m)
			return run{m, opt, func(i int, loss func(*graph.Tape) graph.Tensor) error {
				if _, err := opt.Accumulate(0.5, loss); err != nil || i%3 < 2 {
					return err
				}
				return opt.Update()
			}}
		},
	}
	for _, name := range []string{"groups", "RMSprop/all", "Muon", "OneCycle/SGD", "Plateau/all"} {
		all[name] = func(m model) run {
			opt := recipes[name](m)
			return run{m, opt, func(i int, loss func(*graph.Tape) graph.Tensor) error {
				_, err := opt.Step(loss)
				if err == nil {
					_ = opt.Observe(metrics[i]) // only a plateau accepts it
				}
				return err
			}}
		}
	}
	return all
}

func (r run) noisy(i int) func(*graph.Tape) graph.Tensor {
	return func(t *graph.Tape) graph.Tensor {
		return ops.Mul(r.loss(i)(t), ops.Uniform(t, graph.Float64, 0.5, 1.5))
	}
}

func (r run) through(t *testing.T, from, to int) {
	for i := from; i < to; i++ {
		require.NoError(t, r.stage(i, r.noisy(i)))
	}
}

// contents returns a state in a form that compares exactly.
func contents(s graph.Stateful) map[string]string {
	all := map[string]string{}
	for name, x := range s.State() {
		all[name] = fmt.Sprint(x.DType(), x.Shape(), x.Contiguous().Dense().Data())
	}
	return all
}

func restore(t *testing.T, to graph.Stateful, state map[string]graph.Tensor) {
	before := contents(to)
	commit, err := to.PrepareState(state)
	require.NoError(t, err)
	require.Equal(t, before, contents(to))
	commit()
}

func TestAResumedRunHasTheSameBits(t *testing.T) {
	for name, newRun := range runs() {
		for _, stop := range []int{0, 1, 4, 6} {
			whole, resumed := newRun(newModel()), newRun(newModel())
			whole.through(t, 0, stop)
			state := whole.State()
			for i, v := range whole.model {
				resumed.model[i].Set(v.Value())
			}
			whole.through(t, stop, steps)
			restore(t, resumed, state)
			resumed.through(t, stop, steps)
			assert.Equal(t, whole.values(), resumed.values(), "%s from %d", name, stop)
			assert.Equal(t, contents(whole), contents(resumed), "%s from %d", name, stop)
		}
	}
}

func TestAResumedAverageHasTheSameBits(t *testing.T) {
	m := newModel()
	whole, resumed := optim.NewAverage(m, 0.9), optim.NewAverage(m, 0.9)
	require.NoError(t, whole.Update())
	restore(t, resumed, whole.State())
	m.train(t, sgd(m), 0, 1)
	require.NoError(t, whole.Update())
	require.NoError(t, resumed.Update())
	assert.Equal(t, contents(whole), contents(resumed))
}

func TestAFailedStageChangesNothing(t *testing.T) {
	for name, newRun := range runs() {
		r := newRun(newModel())
		for i := range 5 {
			values, state, calls := r.values(), contents(r), 0
			err := r.stage(i, func(t *graph.Tape) graph.Tensor {
				if calls++; name == "LBFGS" && calls < 3 { // so that it fails in a later iteration
					return r.noisy(i)(t)
				}
				return ops.Mul(r.noisy(i)(t), math.NaN())
			})
			require.ErrorIs(t, err, optim.ErrNotFinite, name)
			assert.Panics(t, func() { _ = r.stage(i, func(*graph.Tape) graph.Tensor { panic("in the model") }) })
			assert.Equal(t, values, r.values(), name)
			assert.Equal(t, state, contents(r), name)
			r.through(t, i, i+1)
		}
	}
}

func TestABadStateIsRefused(t *testing.T) {
	opt := recipes["Plateau"](newModel())
	for message, c := range map[string]struct {
		name  string
		value graph.Tensor
	}{
		"params.0.step: -1 is out of range": {"params.0.step", graph.Scalar(-1)},
		"groups.0.lr: NaN is out of range":  {"groups.0.lr", graph.Scalar(math.NaN())},
		"random.key is missing":             {"random.key", graph.Tensor{}},
		"wrong type or shape":               {"params.1.momentum_buffer", graph.Scalar(0.0)},
		"other is no part":                  {"other", graph.Scalar(0)},
	} {
		state := opt.State()
		state[c.name] = c.value
		_, err := opt.PrepareState(state)
		assert.ErrorContains(t, err, message)
	}
	_, err := graph.NewStream(1).PrepareState(nil)
	assert.ErrorContains(t, err, "must be a uint64 scalar")
}

func TestLBFGSAssignsOncePerStep(t *testing.T) {
	w, calls := newWeight(), graph.NewVar(graph.Scalar(0))
	loss, err := optim.NewLBFGS([]*graph.Var{w}, 1).Step(func(t *graph.Tape) graph.Tensor {
		t.Assign(calls, ops.Add(t.Read(calls), 1))
		return squares(w)(t)
	})
	require.NoError(t, err)
	assert.Equal(t, 5.0, loss)
	assert.Equal(t, 1.0, calls.Value().Item())
	assert.InDeltaSlice(t, []float64{0, 0}, valueOf(w), 1e-12)
}

func TestADryRunChangesNothing(t *testing.T) {
	w, dry := newWeight(), graph.DryRun()
	params := []*graph.Var{w}
	opt, lbfgs, average := optim.NewAdam(params, 0.1), optim.NewLBFGS(params, 0.1), optim.NewAverage(params, 0.5)
	opt.SetSchedule(optim.StepDecay(1, 0.5))
	unchanged := func(s graph.Stateful, f func() error) {
		before := contents(s)
		require.NoError(t, f())
		assert.Equal(t, before, contents(s))
		assert.Equal(t, []float64{1, -2}, valueOf(w))
	}
	unchanged(opt, func() error { _, err := opt.Step(squares(w), dry); return err })
	unchanged(lbfgs, func() error { _, err := lbfgs.Step(squares(w), dry); return err })
	unchanged(opt, func() error { _, err := opt.Accumulate(1, squares(w), dry); return err })
	unchanged(average, func() error { return average.Update(dry) })
	_, err := opt.Accumulate(1, squares(w))
	require.NoError(t, errors.Join(err, average.Update()))
	unchanged(opt, func() error { return opt.Update(dry) })
	unchanged(average, func() error { return average.Swap(dry) })
}

func TestStateThatWouldOverflowFailsTheStep(t *testing.T) {
	for _, newOptimizer := range []constructor{optim.NewAdam, optim.NewAdamW, optim.NewRMSprop, optim.NewAdagrad} {
		w := graph.NewVar(graph.New([]float32{1}))
		opt := newOptimizer([]*graph.Var{w}, 0.1)
		_, err := opt.Step(slope(w, 1e21))
		assert.ErrorIs(t, err, optim.ErrNotFinite)
		_, err = opt.Step(slope(w, 1))
		require.NoError(t, err)
		assert.Less(t, valueOf(w)[0], 0.95)
	}

	half := graph.NewVar(ops.Full(graph.Float16, 60000, 1))
	_, err := optim.NewSGD([]*graph.Var{half}, 1).Step(slope(half, -10000))
	assert.ErrorIs(t, err, optim.ErrNotFinite)

	norm := layers.NewBatchNorm(1)
	_, err = optim.NewSGD(layers.Params(norm), 1).Step(func(t *graph.Tape) graph.Tensor {
		return ops.Sum(norm.Forward(t, graph.New([]float32{1e21, 0}, 2, 1)))
	})
	assert.ErrorIs(t, err, optim.ErrNotFinite)
	assert.Equal(t, []float64{1}, valueOf(norm.RunningVar))
}
