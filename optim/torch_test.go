package optim_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// The problem and the cases here are those of testdata/record_optimizers.py.

const steps = 12

var metrics = [steps]float64{5, 4, 4, 4.5, 3.9999, 3, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5}

type model []*graph.Var

func newModel() model {
	values := ops.Sin(ops.Arange(graph.Float64, 1, 7, 1))
	return model{graph.NewVar(ops.Reshape(values, 3, 2)), graph.NewVar(ops.Reshape(ops.Mul(values, 2), 2, 3))}
}

func (m model) loss(batch int) func(*graph.Tape) graph.Tensor {
	target := ops.Reshape(ops.Cos(ops.Mul(ops.Arange(graph.Float64, 0, 9, 1), batch+1)), 3, 3)
	return func(t *graph.Tape) graph.Tensor {
		fit := ops.Sum(ops.Square(ops.Sub(ops.Tanh(ops.MatMul(t.Read(m[0]), t.Read(m[1]))), target)))
		return ops.Add(fit, ops.Mul(0.1, squares(m...)(t)))
	}
}

func (m model) values() (all []float64) {
	for _, v := range m {
		all = append(all, valueOf(v)...)
	}
	return all
}

func (m model) assertRecorded(t *testing.T, name string, tolerance float64) {
	text, err := os.ReadFile("testdata/torch.json")
	require.NoError(t, err)
	var recorded map[string][]float64
	require.NoError(t, json.Unmarshal(text, &recorded))
	require.Contains(t, recorded, name)
	assert.InDeltaSlice(t, recorded[name], m.values(), tolerance, name)
}

type recipe func(model) *optim.Optimizer

func using(newOptimizer constructor, lr float64, options ...optim.Option) recipe {
	return func(m model) *optim.Optimizer { return newOptimizer(m, lr, options...) }
}

func (r recipe) with(schedules ...optim.Schedule) recipe {
	return func(m model) *optim.Optimizer {
		opt := r(m)
		opt.SetSchedule(schedules...)
		return opt
	}
}

var (
	sgd     = using(optim.NewSGD, 0.1, optim.Momentum(0.9))
	recipes = map[string]recipe{
		"SGD":              sgd,
		"Nesterov":         using(optim.NewSGD, 0.1, optim.Momentum(0.8), optim.Nesterov(), optim.WeightDecay(0.1)),
		"Adam":             using(optim.NewAdam, 0.1),
		"AdamW":            using(optim.NewAdamW, 0.1),
		"RMSprop":          using(optim.NewRMSprop, 0.01),
		"RMSprop/centered": using(optim.NewRMSprop, 0.01, optim.Centered()),
		"RMSprop/all": using(optim.NewRMSprop, 0.01,
			optim.Alpha(0.9), optim.Epsilon(0.1), optim.WeightDecay(0.1), optim.Momentum(0.5), optim.Centered()),
		"Adagrad":     using(optim.NewAdagrad, 0.1),
		"Adagrad/all": using(optim.NewAdagrad, 0.1, optim.WeightDecay(0.1), optim.Epsilon(0.1)),
		"Muon":        using(optim.NewMuon, 0.1),
		"Muon/all":    using(optim.NewMuon, 0.1, optim.Momentum(0.5), optim.WeightDecay(0)),
		"groups": recipe(func(m model) *optim.Optimizer {
			groups := []*optim.Optimizer{optim.NewAdamW(m[:1], 0.1), optim.NewAdamW(m[1:], 0.03, optim.WeightDecay(0))}
			return optim.NewGroups(groups, optim.ClipNorm(2))
		}).with(optim.StepDecay(5, 0.5)),
		"ClipNorm":  using(optim.NewSGD, 0.1, optim.Momentum(0.9), optim.ClipNorm(3)),
		"ClipValue": using(optim.NewSGD, 0.1, optim.Momentum(0.9), optim.ClipValue(0.5)),
		"StepDecay": sgd.with(optim.StepDecay(5, 0.5)),
		"Cosine":    sgd.with(optim.Cosine(steps, 0.1)),
		"WarmUp":    sgd.with(optim.WarmUp(5, 0.25)),
		"Then":      sgd.with(optim.WarmUp(3, 0.25).Then(optim.Cosine(9, 0))),
		"chained": sgd.with(optim.WarmUp(5, 0.25),
			optim.Lambda(func(step int) float64 { return math.Pow(0.9, float64(step)) })),
		"OneCycle/SGD":   sgd.with(optim.OneCycle(steps)),
		"OneCycle/AdamW": using(optim.NewAdamW, 0.1).with(optim.OneCycle(steps)),
		"Plateau":        sgd.with(optim.ReduceOnPlateau(optim.Plateau{Patience: 2})),
		"Plateau/all": sgd.with(optim.ReduceOnPlateau(
			optim.Plateau{Factor: 0.5, Patience: 1, Threshold: 0.01, Cooldown: 1, Floor: 0.2, Maximize: true})),
	}
)

// train takes the steps in [from, to). Only a plateau accepts the metrics.
func (m model) train(t *testing.T, opt *optim.Optimizer, from, to int, options ...graph.Option) {
	for i := from; i < to; i++ {
		_, err := opt.Step(m.loss(i), options...)
		require.NoError(t, err)
		_ = opt.Observe(metrics[i])
	}
}

func TestRecipesMatchPyTorchWithOnePlan(t *testing.T) {
	for name, recipe := range recipes {
		spy := new(optest.Spy)
		for _, options := range [][]graph.Option{nil, {graph.On(spy)}} {
			m := newModel()
			m.train(t, recipe(m), 0, steps, options...)
			m.assertRecorded(t, name, 1e-11)
		}
		assert.EqualValues(t, 1, spy.Compiled.Load(), name)
	}
}

func TestAccumulationMatchesPyTorch(t *testing.T) {
	m := newModel()
	opt := using(optim.NewSGD, 0.1, optim.Momentum(0.9), optim.ClipNorm(1)).with(optim.StepDecay(5, 0.5))(m)
	for batch := range 3 * steps {
		_, err := opt.Accumulate(1.0/3, m.loss(batch))
		require.NoError(t, err)
		if batch%3 == 2 {
			require.NoError(t, opt.Update())
		}
	}
	m.assertRecorded(t, "Accumulate", 1e-11)
}

func TestAverageMatchesPyTorch(t *testing.T) {
	m := newModel()
	opt, average := sgd(m), optim.NewAverage(m, 0.75)
	assert.ErrorContains(t, average.Swap(), "call Update first")
	for i := range steps {
		m.train(t, opt, i, i+1)
		require.NoError(t, average.Update())
	}
	require.NoError(t, average.Swap())
	m.assertRecorded(t, "Average", 1e-11)
	assert.ErrorContains(t, average.Update(), "call Swap again")
	require.NoError(t, average.Swap())
	m.assertRecorded(t, "SGD", 1e-11)
	assert.ErrorContains(t, optim.NewAverage(m, 1.5).Update(), "not in [0, 1]")
}

func TestLBFGSMatchesPyTorch(t *testing.T) {
	for name, c := range map[string]struct {
		lr      float64
		options []optim.Option
	}{
		"LBFGS":       {0.5, []optim.Option{optim.Iterations(5), optim.History(4)}},
		"LBFGS/wolfe": {1, []optim.Option{optim.Iterations(6), optim.StrongWolfe()}},
		"LBFGS/short": {0.01, []optim.Option{optim.Iterations(8), optim.StrongWolfe()}},
		"LBFGS/long":  {30, []optim.Option{optim.Iterations(8), optim.StrongWolfe()}},
	} {
		m := newModel()
		opt := optim.NewLBFGS(m, c.lr, c.options...)
		for range 3 {
			_, err := opt.Step(m.loss(0))
			require.NoError(t, err)
		}
		m.assertRecorded(t, name, 1e-9)
	}
}
