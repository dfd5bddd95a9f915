package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// A trainer is a convolutional network with dropout, its optimizer, a batch, and a statistic
// that each training pass assigns.
type trainer struct {
	model     layers.Layer
	opt       *optim.Optimizer
	passes    *graph.Var
	x, labels T
}

const classes = 10

func newTrainer(seed int64, batch, side, width int) *trainer {
	graph.Seed(seed)
	model := layers.NewSequential(
		layers.NewConv2D(3, width, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2), layers.NewFlatten(),
		layers.NewDropout(0.25), layers.NewLinear(width*side*side/4, 4*width), layers.NewTanh(), layers.NewLinear(4*width, classes),
	)
	return &trainer{
		model: model, opt: optim.NewAdam(layers.Params(model), 1e-3), passes: graph.NewVar(graph.Scalar(0)),
		x:      ops.Rand(nil, graph.Float32, batch, 3, side, side),
		labels: ops.Cast(ops.Mul(ops.Rand(nil, graph.Float32, batch), classes), graph.Int64),
	}
}

func smallTrainer(seed int64) *trainer { return newTrainer(seed, 3, 4, 2) }

func (r *trainer) logits(t *graph.Tape) T {
	if t.Training() {
		t.Assign(r.passes, ops.Add(t.Read(r.passes), 1))
	}
	return r.model.Forward(t, r.x)
}

func (r *trainer) loss(t *graph.Tape) T { return ops.CrossEntropy(r.logits(t), r.labels) }

func (r *trainer) train(t testing.TB, steps int) (losses []float64) {
	for range steps {
		loss, err := r.opt.Step(r.loss)
		require.NoError(t, err)
		losses = append(losses, loss)
	}
	return losses
}

func (r *trainer) state() [][]float64 {
	return mapped(append(layers.Params(r.model), r.passes), func(v *graph.Var) []float64 { return elements(v.Value()) })
}

func mustRun(t testing.TB, f func(*graph.Tape) T, options ...graph.Option) T {
	y, err := graph.Run(f, options...)
	require.NoError(t, err)
	return y
}
