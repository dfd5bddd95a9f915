// Mnist trains a convolutional network to read handwritten digits, and draws its loss curve and
// some of its guesses. Without -data it uses a built-in sample of MNIST.
//
//	go run ./examples/mnist [-data DIR] [-epochs N] [-out DIR] [-resume]
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/examples/internal/digits"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

const batchSize = 64

var (
	folder = flag.String("data", "", "a `folder` with MNIST's four idx files, gzipped or not (default: a built-in sample)")
	epochs = flag.Int("epochs", 3, "how many times to go through the training set")
	rate   = flag.Float64("lr", 3e-3, "Adam's learning rate, at the start")
	decay  = flag.Bool("decay", true, "lower the learning rate to zero in a straight line")
	center = flag.Bool("center", true, "scale pixels to mean 0 and variance 1, and not to the range from 0 to 1")
)

func main() { session.Main("mnist", run) }

func run(ctx context.Context, s session.Session) error {
	trainingSet, testSet, err := digits.Load(*folder)
	if err != nil {
		return err
	}
	model := layers.NewSequential(
		layers.NewConv2D(1, 32, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewConv2D(32, 64, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewFlatten(), layers.NewLinear(64*7*7, 128), layers.NewReLU(), layers.NewDropout(0.25),
		layers.NewLinear(128, 10),
	)
	if err := train(ctx, s, model, trainingSet); err != nil {
		return err
	}
	guesses, err := predict(ctx, model, testSet)
	if err != nil {
		return err
	}
	if err := s.WritePNG("guesses.png", drawGuesses(testSet, guesses)); err != nil {
		return err
	}
	correct := ops.Sum(ops.Equal(guesses, testSet.Labels)).Item()
	fmt.Printf("wrote %s\ntest accuracy %.4f\n", s.Path("guesses.png"), correct/float64(guesses.Len()))
	return nil
}

func train(ctx context.Context, s session.Session, model layers.Layer, set digits.Set) error {
	loader := data.NewLoader(data.Tensors(set.Images, set.Labels), batchSize)
	steps := *epochs * loader.Len()
	optimizer := optim.NewAdam(layers.Params(model), *rate)
	if *decay {
		optimizer.SetSchedule(optim.Lambda(func(step int) float64 { return 1 - float64(step)/float64(steps) }))
	}
	return s.Train(ctx, session.Training{
		Model: model, Optimizer: optimizer, Loader: loader, Steps: steps,
		Loss: func(t *graph.Tape, batch data.Batch) graph.Tensor {
			return ops.CrossEntropy(model.Forward(t, normalize(batch.X)), batch.Y)
		},
	})
}

// predict returns the model's guess for each digit.
func predict(ctx context.Context, model layers.Layer, set digits.Set) (graph.Tensor, error) {
	var guesses []int
	for batch, err := range data.NewLoader(data.Tensors(set.Images, set.Labels), batchSize).InOrder(ctx) {
		if err != nil {
			return graph.Tensor{}, err
		}
		classes, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			return ops.ArgMax(model.Forward(t, normalize(batch.X)), 1)
		})
		if err != nil {
			return graph.Tensor{}, err
		}
		guesses = append(guesses, graph.Values[int](classes)...)
	}
	return graph.New(guesses), nil
}

// normalize turns bytes of shape [batch 28 28] into floats of shape [batch 1 28 28].
func normalize(images graph.Tensor) graph.Tensor {
	offset, scale := 0.0, 255.0
	if *center {
		offset, scale = 33.3, 78.6 // MNIST's mean and standard deviation
	}
	return ops.Unsqueeze(ops.Div(ops.Sub(images, offset), scale), 1)
}
