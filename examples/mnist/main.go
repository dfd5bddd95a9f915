// Mnist trains a convolutional network to read handwritten digits, and draws its loss curve and
// some of its predictions. Without -data it uses a built-in sample of MNIST.
//
//	go run ./examples/mnist [-data DIR] [-epochs N] [-seed N] [-out FILE]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/schollz/progressbar/v3"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

const (
	batchSize    = 64
	learningRate = 3e-3 // at the start; it falls to zero in a straight line
)

func main() {
	log.SetFlags(0)
	folder := flag.String("data", "", "a `folder` with MNIST's four idx files, gzipped or not (default: a built-in sample)")
	epochs := flag.Int("epochs", 3, "how many times to go through the training set")
	seed := flag.Int64("seed", 1, "the seed of the weights, the batches and dropout")
	out := flag.String("out", "mnist.png", "the PNG `file` to draw in")
	flag.Parse()
	if flag.NArg() > 0 || *epochs < 1 {
		log.Fatal("usage: mnist [-data DIR] [-epochs N] [-seed N] [-out FILE], with at least 1 epoch")
	}
	graph.Seed(*seed)
	if err := run(*folder, *epochs, *out); err != nil {
		log.Fatal(err)
	}
}

func run(folder string, epochs int, out string) error {
	trainingSet, testSet, err := loadMNIST(folder)
	if err != nil {
		return err
	}
	model := layers.NewSequential(
		layers.NewConv2D(1, 32, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewConv2D(32, 64, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewFlatten(), layers.NewLinear(64*7*7, 128), layers.NewReLU(), layers.NewDropout(0.25),
		layers.NewLinear(128, 10),
	)
	losses, err := train(model, trainingSet, epochs)
	if err != nil {
		return err
	}
	guesses, err := predict(model, testSet)
	if err != nil {
		return err
	}
	if err := drawReport(out, losses, testSet, guesses); err != nil {
		return err
	}
	correct := ops.Sum(ops.Equal(guesses, testSet.labels)).Item()
	fmt.Printf("wrote %s\ntest accuracy %.4f\n", out, correct/float64(guesses.Len()))
	return nil
}

// train fits the model to the digits, and returns the loss of each step.
func train(model layers.Layer, set digits, epochs int) (losses []float64, err error) {
	loader := data.NewLoader(data.Tensors(set.images, set.labels), batchSize)
	optimizer := optim.NewAdam(layers.Params(model), learningRate)
	steps := epochs * loader.Len()
	bar := progressbar.Default(int64(steps), "training")
	for range epochs {
		for batch, err := range loader.Batches(context.Background()) {
			if err != nil {
				return nil, err
			}
			optimizer.SetLearningRate(learningRate * (1 - float64(len(losses))/float64(steps)))
			loss, err := optimizer.Step(func(t *graph.Tape) graph.Tensor {
				return ops.CrossEntropy(model.Forward(t, normalize(batch.X)), batch.Y)
			})
			if err != nil {
				return nil, err
			}
			losses = append(losses, loss)
			_ = bar.Add(1) // training goes on without a terminal
		}
	}
	return losses, nil
}

// predict returns the model's guess for each digit.
func predict(model layers.Layer, set digits) (graph.Tensor, error) {
	var guesses []int
	for batch, err := range data.NewLoader(data.Tensors(set.images, set.labels), batchSize).InOrder(context.Background()) {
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

// normalize turns bytes of shape [batch 28 28] into floats of shape [batch 1 28 28], with mean 0 and variance 1.
func normalize(images graph.Tensor) graph.Tensor {
	const mean, deviation = 33.3, 78.6
	return ops.Unsqueeze(ops.Div(ops.Sub(images, mean), deviation), 1)
}
