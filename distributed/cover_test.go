package distributed_test

import (
	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func regression(loss func(t *graph.Tape, model layers.Layer, b data.Batch) graph.Tensor) func() job {
	return func() job {
		model := sequential(graph.Float64, layers.NewLinear(4, 4))
		loader := data.NewLoader(data.Tensors(normal(examples, 4), ops.Sin(normal(examples, 4))), batchSize)
		return job{model, optim.NewSGD(layers.Params(model), 0.05), loader,
			func(t *graph.Tape, b data.Batch) graph.Tensor { return loss(t, model, b) }}
	}
}

// ownLosses has losses written by hand. Each is that of the whole batch, or is refused.
func ownLosses(a *assert.Assertions, w *distributed.World, _ string) {
	type T = graph.Tensor
	of := func(reduce func(terms T) T) func() job {
		return regression(func(t *graph.Tape, model layers.Layer, b data.Batch) T {
			return reduce(ops.Square(ops.Sub(model.Forward(t, b.X), b.Y)))
		})
	}
	for name, reduce := range map[string]func(T) T{
		"Sum":  func(x T) T { return ops.Add(ops.Mean(x), ops.Mul(0.1, ops.Sum(x))) },
		"Div":  func(x T) T { return ops.Div(ops.Mean(x), ops.Mean(ops.Exp(x))) },
		"Mul":  func(x T) T { return ops.Mul(ops.Mean(x), ops.Mean(x)) },
		"Sqrt": func(x T) T { return ops.Mean(ops.Sqrt(ops.Mean(x))) },
		"Max":  func(x T) T { return ops.Neg(ops.Max(x)) },
		"Exp":  func(x T) T { return autodiff.Checkpoint(x.Tape(), func() T { return ops.Exp(ops.Mean(x)) }) },
	} {
		alone, shared := pair(w, of(reduce))
		_, err := shared.step(shared.next())
		a.Regexp(name+": (it mixes examples|the loss takes).*World.Sum", err)
		a.Equal(alone.values(), shared.values())
	}
	alone, shared := pair(w, of(func(x T) T {
		mean := ops.Mean(ops.Sum(x, 1))
		return ops.Sub(ops.Add(ops.Div(mean, 3), ops.Mul(0.5, ops.Reshape(mean, 1))), ops.Neg(ops.Add(ops.Mean(x), 1)))
	}))
	assertSameTraining(a, w, alone, shared, 4)
}

// recursive applies one layer to each example as often as its number says. So the ranks' tapes differ, and are cut
// into pieces on some ranks and not on others.
func recursive(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := pair(w, regression(func(t *graph.Tape, model layers.Layer, b data.Batch) graph.Tensor {
		roots := []graph.Tensor{model.Forward(t, ops.Slice(b.X, 0, 0, 0))} // a rank may have no example
		for i, number := range b.Numbers {
			x := ops.Slice(b.X, 0, i, i+1)
			for range 1 + number {
				x = ops.Tanh(model.Forward(t, x))
			}
			roots = append(roots, x)
		}
		y := ops.Concat(0, roots...)
		return ops.Add(ops.MSE(y, b.Y), ops.Add(ops.L1(y, b.Y), ops.L1(y, b.Y)))
	}), distributed.BucketBytes(1))
	assertSameTraining(a, w, alone, shared, 6)
}

// largeBatch has activations that the CPU takes through several ops a slice at a time, on some ranks and not on others.
func largeBatch(a *assert.Assertions, w *distributed.World, _ string) {
	const width = 96
	batch := 1024*w.Size() - 1
	alone, shared := pair(w, func() job {
		model := sequential(graph.Float64, layers.NewLinear(4, width), layers.NewBatchNorm(width), layers.NewReLU(),
			layers.NewDropout(0.2), layers.NewLinear(width, width), layers.NewTanh(), layers.NewLinear(width, 4))
		loader := data.NewLoader(data.Tensors(normal(batch, 4), ops.Sin(normal(batch, 4))), batch)
		return job{model, optim.NewSGD(layers.Params(model), 0.05), loader,
			func(t *graph.Tape, b data.Batch) graph.Tensor { return ops.MSE(model.Forward(t, b.X), b.Y) }}
	}, distributed.BucketBytes(1))
	assertSameTraining(a, w, alone, shared, 2)
}
