package optim_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

var narrowTypes = []graph.DType{graph.Float16, graph.BFloat16}

// slope returns a loss whose gradient is always g.
func slope(w *graph.Var, g ...float32) func(*graph.Tape) graph.Tensor {
	return func(t *graph.Tape) graph.Tensor { return ops.Dot(ops.Cast(t.Read(w), graph.Float32), graph.New(g)) }
}

// Under a steady gradient, the first step of each of these is a known multiple of the rate, however small the gradient.
func TestSmallGradientsOf16BitParametersGiveTheRightStep(t *testing.T) {
	for name, c := range map[string]struct {
		new  constructor
		rate float64
	}{"Adam": {optim.NewAdam, 0.25}, "Adagrad": {optim.NewAdagrad, 0.25}, "RMSprop": {optim.NewRMSprop, 0.025}} {
		for _, d := range narrowTypes {
			w := graph.NewVar(ops.Ones(d, 3))
			_, err := c.new([]*graph.Var{w}, c.rate).Step(slope(w, 0, 0x1p-13, -1000))
			require.NoError(t, err)
			assert.InDeltaSlice(t, []float64{1, 0.75, 1.25}, valueOf(w), 1e-3, "%s in %v", name, d)
			assert.Equal(t, d, w.Type().DType)
		}
	}
}

func TestSmallTermsOf16BitParametersAddUp(t *testing.T) {
	for _, d := range narrowTypes {
		w := graph.NewVar(ops.Ones(d, 1))
		opt, average := optim.NewSGD([]*graph.Var{w}, 1), optim.NewAverage([]*graph.Var{w}, 0.9999)
		require.NoError(t, average.Update())
		w.Set(ops.Full(d, 2, 1))
		for i := range 1000 {
			_, err := opt.Accumulate(1, slope(w, []float32{4096, 1}[min(i, 1)]))
			require.NoError(t, err)
			require.NoError(t, errors.Join(average.Update(), average.Swap(), average.Swap()))
		}
		assert.InDelta(t, 4096+999, opt.Gradient(w).Item(), 0, d)
		require.NoError(t, average.Swap())
		assert.InDelta(t, 1.0952, valueOf(w)[0], 0x1p-8, d) // 2 - 0.9999¹⁰⁰⁰
	}
}

func TestSmallUpdatesOf16BitParametersAddUp(t *testing.T) {
	for _, d := range narrowTypes {
		w := graph.NewVar(ops.Ones(d, 1))
		opt := optim.NewSGD([]*graph.Var{w}, 0x1p-14)
		for range 1 << 9 {
			_, err := opt.Step(slope(w, 1))
			require.NoError(t, err)
			state := opt.State()
			opt = optim.NewSGD([]*graph.Var{w}, 1)
			restore(t, opt, state)
		}
		assert.Equal(t, []float64{1 - 0x1p-5}, valueOf(w), d)

		_, err := opt.Step(slope(w, 1))
		require.NoError(t, err)
		w.Set(ops.Zeros(d, 1))
		_, err = opt.Step(slope(w, 0))
		require.NoError(t, err)
		assert.Equal(t, []float64{0}, valueOf(w), "what was rounded off the old value is forgotten")
	}
}

// An optimizer is saved as in earlier releases, with its state in the parameters' type and no residual. Its name is that of its folder.
type optimizer struct {
	*optim.Optimizer
	to graph.DType
}

func (n optimizer) Pause(f func(map[string]graph.Tensor)) {
	state := n.State()
	delete(state, "params.0.rounding_residual")
	for name, x := range state {
		if x.DType() == graph.Float32 {
			state[name] = ops.Cast(x, n.to)
		}
	}
	f(state)
}

func TestACheckpointWith16BitStateOpens(t *testing.T) {
	for _, d := range narrowTypes {
		w, path := graph.NewVar(ops.Ones(d, 2)), filepath.Join(t.TempDir(), "run.safetensors")
		model := map[string]*graph.Var{"w": w}
		newOptimizer := func() *optim.Optimizer { return optim.NewSGD([]*graph.Var{w}, 0.25, optim.Momentum(0.5)) }
		opt := newOptimizer()
		_, err := opt.Step(slope(w, 1, 2))
		require.NoError(t, err)
		require.NoError(t, checkpoint.Save(path, model, optimizer{opt, d}))

		opt = newOptimizer()
		require.NoError(t, checkpoint.Load(path, model, opt))
		_, err = opt.Step(slope(w, 0, 0))
		require.NoError(t, err)
		assert.Equal(t, []float64{0.625, 0.25}, valueOf(w))
	}
}
