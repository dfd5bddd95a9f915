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
		"AdamW": {optim.NewAdamW, options{decay},
			[][]float64{{0.8500000004999999, -1.8000000002499998}, {0.7082484433597452, -1.6104122281697426}}},
		"RMSprop": {optim.NewRMSprop, options{optim.Epsilon(0.1)},
			[][]float64{{0.3333333333333335, -1.2000000000000002}, {0.11818773963366783, -0.7750392215010993}}},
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
		"does not go with InPlace":    optim.NewSGD(params, 1, optim.InPlace(), optim.ClipNorm(1)),
		"ClipNorm is out of range":    optim.NewSGD(params, 1, optim.ClipNorm(0)),
		"is no matrix":                optim.NewMuon(params, 1),
		"the rule has no Update":      optim.New(params, 1, optim.Rule{}),
		"there are no groups":         optim.NewGroups(nil),
		"group 0 is nil":              optim.NewGroups([]*optim.Optimizer{nil}),
		"a parameter in common":       optim.NewGroups([]*optim.Optimizer{sgd(params), sgd(params)}),
		"a positive period":           sgd.with(optim.StepDecay(0, 1))(params),
		"needs an end":                sgd.with(optim.StepDecay(1, 1).Then(optim.Cosine(1, 0)))(params),
		"a positive number of steps":  sgd.with(optim.WarmUp(1, 0).Then(optim.Cosine(0, 0)))(params),
		"no negative count":           sgd.with(optim.ReduceOnPlateau(optim.Plateau{Patience: -1}))(params),
		"not of floats":               optim.NewSGD([]*graph.Var{w, graph.NewVar(graph.Scalar(1))}, 1),
	} {
		_, err := opt.Step(squares(w))
		assert.ErrorContains(t, err, message)
		assert.ErrorAs(t, err, new(*graph.Error))
	}
	assert.Equal(t, []float64{1, -2}, valueOf(w))
}

// The values follow by hand from the algorithm in "Symbolic Discovery of Optimization Algorithms".
func TestLion(t *testing.T) {
	w := newWeight()
	opt := optim.NewLion(model{w}, 0.1, optim.Betas(0.9, 0.5), optim.WeightDecay(1))
	for _, c := range []struct{ grad, want []float64 }{
		{[]float64{2, 0}, []float64{0.8, -1.8}},      // the average becomes [1 0]
		{[]float64{-8, -1}, []float64{0.62, -1.52}},  // which outweighs the gradient: 0.9 - 0.8 > 0
		{[]float64{30, 5}, []float64{0.658, -1.468}}, // -3.15 + 3 < 0, and -0.45 + 0.5 > 0
	} {
		_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Dot(t.Read(w), graph.New(c.grad)) })
		require.NoError(t, err)
		assert.InDeltaSlice(t, c.want, valueOf(w), 1e-14)
	}
}

func TestAccumulatedGradients(t *testing.T) {
	used, idle := newWeight(), newWeight()
	opt := optim.NewSGD(model{used, idle}, 0.25, optim.WeightDecay(1))
	assert.ErrorContains(t, opt.Update(), "there are no gradients")
	for _, scale := range []float64{1, 0.5} {
		loss, err := opt.Accumulate(scale, squares(used))
		require.NoError(t, err)
		assert.Equal(t, 5.0, loss)
	}
	grad := opt.Gradient(used)
	assert.False(t, opt.Gradient(idle).Defined())
	_, err := opt.Step(squares(used))
	assert.ErrorContains(t, err, "gradients are waiting")
	require.NoError(t, opt.Update())
	assert.Equal(t, []float64{0, 0, 1, -2}, model{used, idle}.values())

	_, err = opt.Accumulate(1, squares(used, idle))
	require.NoError(t, err)
	opt.DiscardGradients()
	assert.False(t, opt.Gradient(used).Defined())
	assert.Equal(t, []float64{3, -6}, graph.Values[float64](grad))
	step(t, opt, used)
}

func TestAGroupKeepsItsOwnRateAndSchedule(t *testing.T) {
	m := model{newWeight(), newWeight()}
	first, second := optim.NewSGD(m[:1], 0.25), optim.NewSGD(m[1:], 1)
	opt := optim.NewGroups([]*optim.Optimizer{first, second})
	second.SetLearningRate(0.5)
	second.SetSchedule(optim.WarmUp(2, 0.25))
	step(t, opt, m...)
	assert.Equal(t, []float64{0.5, -1, 0.75, -1.5}, m.values())
	assert.Equal(t, []float64{0.25, 0.3125}, []float64{opt.LearningRate(), second.LearningRate()})
	_, err := first.Step(squares(m...))
	assert.ErrorContains(t, err, "is a group of another")
	assert.ErrorContains(t, graph.Try(func() { first.State() }), "is a group of another")
	assert.ErrorContains(t, opt.Observe(1), "no valid ReduceOnPlateau")
}

func TestAGradientTooLargeForItsNormIsAnError(t *testing.T) {
	w := graph.NewVar(graph.New([]float32{1}))
	_, err := optim.NewSGD(model{w}, 1, optim.ClipNorm(1)).Step(func(t *graph.Tape) graph.Tensor { return ops.Mul(t.Read(w), 1e30) })
	assert.ErrorIs(t, err, optim.ErrNotFinite)
}
