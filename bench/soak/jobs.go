package main

import (
	"errors"
	"math/rand/v2"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

const classes = 7

// A job is a model, with what makes inputs of a batch size for it. Its logits lie along the last axis.
type job struct {
	model layers.Layer
	input func(batch int) graph.Tensor
}

// draw returns a model of a random kind and size.
func draw(random *rand.Rand) job {
	width, length := 4+random.IntN(29), 2+random.IntN(7)
	tokens := func(batch int) graph.Tensor { return ops.RandInt(nil, 0, classes, batch, 1+random.IntN(length)) }
	features := func(batch int) graph.Tensor { return ops.Randn(nil, graph.Float32, batch, width) }
	switch random.IntN(5) {
	case 0:
		return job{models.NewGPT(classes, length, width&^1, 2, 1), tokens}
	case 1:
		return job{models.NewCharLSTM(classes, length, width), tokens}
	case 2:
		return job{
			layers.NewSequential(layers.NewConv2D(2, length, 3, ops.Padding(1)), layers.NewBatchNorm(length), layers.NewReLU(),
				layers.NewMaxPool(2), layers.NewAdaptiveAvgPool(1, 1), layers.NewFlatten(), layers.NewLinear(length, classes)),
			func(batch int) graph.Tensor {
				return ops.Randn(nil, graph.Float32, batch, 2, 2+length, 4+random.IntN(8))
			},
		}
	case 3:
		return job{&recursive{layers.NewLinear(width, width), layers.NewLinear(width, classes), random}, features}
	}
	return job{layers.NewSequential(layers.NewLinear(width, 8*length), layers.NewLayerNorm(8*length), layers.NewGELU(),
		layers.NewDropout(0.1), layers.NewLinear(8*length, classes)), features}
}

// A recursive model's tapes differ from pass to pass, and it reads a value in the middle of each.
type recursive struct {
	Cell, Head *layers.Linear
	random     *rand.Rand
}

// Forward implements [layers.Layer].
func (r *recursive) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	if ops.Sum(r.Cell.Forward(t, x)).Item() > 0 {
		x = ops.Neg(x)
	}
	for range 1 + r.random.IntN(24) {
		x = ops.Tanh(r.Cell.Forward(t, x))
	}
	return r.Head.Forward(t, x)
}

// exercise makes a model, and trains and runs it at a few batch sizes, with ops outside passes and a pass that fails.
func exercise(device backends.Device, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	j := draw(random)
	if random.IntN(2) == 0 {
		layers.MoveTo(j.model, device)
	}
	opt := optim.NewAdam(layers.Params(j.model), 1e-3)
	if random.IntN(2) == 0 {
		opt = optim.NewSGD(layers.Params(j.model), 1e-3, optim.Momentum(0.9), optim.InPlace())
	}
	for range 3 {
		x := j.input(2 + random.IntN(7))
		logits := func(t *graph.Tape) graph.Tensor { return ops.Reshape(j.model.Forward(t, x), -1, classes) }
		step := func(labels graph.Tensor) error {
			_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.CrossEntropy(logits(t), labels) }, graph.On(device))
			return err
		}
		for range 4 {
			scores, err := graph.Run(logits, graph.On(device))
			if err != nil {
				return err
			}
			if err := step(ops.ArgMax(ops.Softmax(scores, 1), 1)); err != nil {
				return err
			}
		}
		if _, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			return ops.Embedding(graph.New([]int{1 << 20}), logits(t))
		}, graph.On(device)); err == nil {
			return errors.New("an index out of range was accepted")
		}
	}
	return nil
}
