package optim_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func newWeight() *graph.Var { return graph.NewVar(graph.New([]float64{1, -2})) }

func valueOf(w *graph.Var) []float64 {
	return graph.Values[float64](ops.Cast(w.Value(), graph.Float64))
}

func squares(ws ...*graph.Var) func(*graph.Tape) graph.Tensor {
	return func(t *graph.Tape) graph.Tensor {
		loss := graph.Scalar(0)
		for _, w := range ws {
			loss = ops.Add(loss, ops.Sum(ops.Square(t.Read(w))))
		}
		return loss
	}
}

func step(t *testing.T, opt *optim.Optimizer, ws ...*graph.Var) {
	_, err := opt.Step(squares(ws...))
	require.NoError(t, err)
}

type constructor func([]*graph.Var, float64, ...optim.Option) *optim.Optimizer

// PyTorch's values of w after each step of Adam with its defaults.
var adamSteps = [][]float64{{0.9000000005, -1.90000000025}, {0.8004122286917927, -1.800166486115701}}

func TestStepsMatchPyTorch(t *testing.T) {
	type options = []optim.Option
	momentum, decay := optim.Momentum(0.9), optim.WeightDecay(0.5)
	for name, c := range map[string]struct {
		new     constructor
		options options
		want    [][]float64
	}{
		"SGD":      {optim.NewSGD, nil, [][]float64{{0.8, -1.6}, {0.64, -1.28}}},
		"momentum": {optim.NewSGD, options{momentum}, [][]float64{{0.8, -1.6}, {0.46, -0.92}}},
		"Nesterov": {optim.NewSGD, options{momentum, optim.Nesterov()}, [][]float64{{0.62, -1.24}, {0.2224, -0.4448}}},
		"decay":    {optim.NewSGD, options{decay}, [][]float64{{0.75, -1.5}, {0.5625, -1.125}}},
		"Nesterov and decay": {optim.NewSGD, options{optim.Nesterov(), momentum, decay},
			[][]float64{{0.525, -1.05}, {0.073125, -0.14625}}},
		"Adam": {optim.NewAdam, nil, adamSteps},
		"Adam with options": {optim.NewAdam, options{decay, optim.Betas(0.5, 0.75), optim.Epsilon(0.1)},
			[][]float64{{0.9038461538461539, -1.9019607843137254}, {0.8089518139512585, -1.8044773031622576}}},
	} {
		for d, tolerance := range map[graph.DType]float64{graph.Float64: 1e-14, graph.Float32: 1e-6} {
			w := graph.NewVar(ops.Cast(newWeight().Value(), d))
			opt := c.new([]*graph.Var{w, w}, 0.1, c.options...) // listed twice, updated once
			for _, want := range c.want {
				step(t, opt, w)
				assert.InDeltaSlice(t, want, valueOf(w), tolerance, "%s in %v", name, d)
			}
		}
	}
}

func TestAnUnreachedParameterIsLeftAlone(t *testing.T) {
	used, idle := newWeight(), newWeight()
	params := []*graph.Var{used, idle}
	step(t, optim.NewSGD(params, 0.1, optim.WeightDecay(0.5)), used)
	assert.Equal(t, []float64{1, -2}, valueOf(idle))

	adam := optim.NewAdam(params, 0.1)
	for _, want := range adamSteps { // it has a step count of its own, and does not coast
		step(t, adam, used, idle)
		step(t, adam, used)
		assert.InDeltaSlice(t, want, valueOf(idle), 1e-14)
	}
}

func TestLearningRatesNeedNoNewPlan(t *testing.T) {
	for _, newOptimizer := range []constructor{optim.NewSGD, optim.NewAdam} {
		spy, w := new(optest.Spy), newWeight()
		opt := newOptimizer([]*graph.Var{w}, 1)
		for _, rate := range []float64{0.1, 0, 0.2, 1} {
			before := valueOf(w)
			opt.SetLearningRate(rate)
			_, err := opt.Step(squares(w), graph.On(spy))
			require.NoError(t, err)
			assert.Equal(t, rate, opt.LearningRate())
			assert.Equal(t, rate == 0, before[0] == valueOf(w)[0])
		}
		assert.EqualValues(t, 1, spy.Compiled.Load())
	}
}

func TestStateFollowsACastParameter(t *testing.T) {
	w := newWeight()
	opt := optim.NewAdam([]*graph.Var{w}, 0.1)
	step(t, opt, w)
	w.Set(ops.Cast(w.Value(), graph.Float32))
	step(t, opt, w)
	assert.InDeltaSlice(t, adamSteps[1], valueOf(w), 1e-6)

	w.Set(graph.New([]float32{1}))
	_, err := opt.Step(squares(w))
	assert.ErrorContains(t, err, "changed shape")
}

func TestBadSettings(t *testing.T) {
	w := newWeight()
	params := []*graph.Var{w}
	for message, opt := range map[string]*optim.Optimizer{
		"rate -1 is negative":         optim.NewSGD(params, -1),
		"rate NaN":                    optim.NewAdam(params, math.NaN()),
		"Momentum is out of range":    optim.NewSGD(params, 1, optim.Momentum(-1)),
		"WeightDecay is out of range": optim.NewSGD(params, 1, optim.WeightDecay(math.Inf(1))),
		"Betas is out of range":       optim.NewAdam(params, 1, optim.Betas(0.9, 1)),
		"Epsilon is out of range":     optim.NewAdam(params, 1, optim.Epsilon(0)),
		"Nesterov needs a Momentum":   optim.NewSGD(params, 1, optim.Nesterov()),
		`"Momentum" is not one of`:    optim.NewAdam(params, 1, optim.Momentum(0.9)),
		`"" is not one of`:            optim.NewSGD(params, 1, optim.Option{}),
		"reaches no parameter":        optim.NewSGD(nil, 1),
		"the variable is nil":         optim.NewSGD([]*graph.Var{nil}, 1),
		"not of floats":               optim.NewSGD([]*graph.Var{w, graph.NewVar(graph.Scalar(1))}, 1),
	} {
		_, err := opt.Step(squares(w))
		assert.ErrorContains(t, err, message)
		assert.ErrorAs(t, err, new(*graph.Error))
	}
	assert.Equal(t, []float64{1, -2}, valueOf(w))
}
