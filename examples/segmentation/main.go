// Segmentation trains a U-Net to give each pixel a class, and draws test images beside their true
// and predicted classes. Without -data it makes scenes of handwritten digits.
//
//	go run ./examples/segmentation [-data DIR] [-epochs N] [-out DIR] [-resume]
//
// DIR has the folders train, test and perhaps val, each with images, and with masks or labels.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

var (
	folder    = flag.String("data", "", "a `folder` with {train,val,test}/{images,masks or labels} (default: scenes of digits)")
	void      = flag.String("void", "auto", "the mask `value` to leave out of the loss and the score, none, or auto")
	epochs    = flag.Int("epochs", 12, "how many times to go through the training set")
	batchSize = flag.Int("batch", 4, "how many images a step learns from; 1 if their sizes differ")
	rate      = flag.Float64("lr", 3e-3, "Adam's learning rate, at its peak")
	oneCycle  = flag.Bool("onecycle", true, "raise and then lower the learning rate")
	norm      = flag.String("norm", "", "batch or group (default: group with -data, and batch without)")
	flip      = flag.Bool("flip", true, "mirror half of the training images from -data")
)

var widths = []int{16, 32, 64, 128} // the U-Net's channels, level by level

const (
	groups   = 8 // in group norm
	pictures = 8 // how many test images to draw
)

// A task is images with a class for each pixel. The label just past the last class is void.
type task struct {
	train, val, test data.Dataset // val may be nil
	classes          int
}

func main() { session.Main("segmentation", run) }

func run(ctx context.Context, s session.Session) error {
	if !slices.Contains([]string{"", "batch", "group"}, *norm) {
		return fmt.Errorf("-norm is %q, not batch or group", *norm)
	}
	load := digitScenes
	if *folder != "" {
		load = func() (task, error) { return readTask(*folder, *void) }
	}
	job, err := load()
	if err != nil {
		return err
	}
	model := newModel(job.classes)
	if err := train(ctx, s, model, job); err != nil {
		return err
	}
	if job.val != nil {
		scores, err := evaluate(ctx, model, job.val, job.classes)
		if err != nil {
			return err
		}
		fmt.Printf("validation mean IoU %.4f\n", scores.MeanIoU())
	}
	if err := drawTests(s, model, job); err != nil {
		return err
	}
	scores, err := evaluate(ctx, model, job.test, job.classes)
	if err != nil {
		return err
	}
	fmt.Printf("test IoU by class %.3f\ntest mean IoU %.4f\n", scores.IoU(), scores.MeanIoU())
	return nil
}

// newModel returns the U-Net. Batch norm learns faster where all images are alike, as the scenes are.
// Where they are not, a few images give erratic statistics, and group norm does better.
func newModel(classes int) layers.Layer {
	net := models.NewUNet(3, classes, widths...)
	if *norm == "batch" || *norm == "" && *folder == "" {
		return net
	}
	for _, level := range slices.Concat(net.Down, net.Up) {
		for i, layer := range level.Layers {
			if old, ok := layer.(*layers.BatchNorm); ok {
				level.Layers[i] = layers.NewGroupNorm(groups, old.Weight.Type().Shape[0])
			}
		}
	}
	return net
}

func train(ctx context.Context, s session.Session, model layers.Layer, job task) error {
	var transforms []data.Transform
	if *flip && *folder != "" {
		transforms = append(transforms, data.FlipHorizontal(0.5))
	}
	loader := data.NewLoader(job.train, *batchSize, data.Transforms(transforms...))
	steps := *epochs * loader.Len()
	optimizer := optim.NewAdam(layers.Params(model), *rate)
	if *oneCycle {
		optimizer.SetSchedule(optim.OneCycle(steps))
	}
	return s.Train(ctx, session.Training{
		Model: model, Optimizer: optimizer, Loader: loader, Steps: steps,
		Loss: func(t *graph.Tape, batch data.Batch) graph.Tensor {
			return ops.CrossEntropy(logits(t, model, batch.X), batch.Y, ops.IgnoreIndex(job.classes))
		},
	})
}

// logits runs the model on images of any size, by padding them to one that each level can halve.
func logits(t *graph.Tape, model layers.Layer, images graph.Tensor) graph.Tensor {
	multiple, height, width := 1<<(len(widths)-1), images.Dim(2), images.Dim(3)
	if height%multiple == 0 && width%multiple == 0 {
		return model.Forward(t, images)
	}
	padded := ops.PadReplicate(images, 0, -width&(multiple-1), 0, -height&(multiple-1))
	return ops.Slice(ops.Slice(model.Forward(t, padded), 2, 0, height), 3, 0, width)
}

// predict returns the class of each pixel of a batch of images.
func predict(model layers.Layer, images graph.Tensor) (graph.Tensor, error) {
	return graph.Run(func(t *graph.Tape) graph.Tensor { return ops.ArgMax(logits(t, model, images), 1) })
}

func evaluate(ctx context.Context, model layers.Layer, set data.Dataset, classes int) (*data.Confusion, error) {
	scores := data.NewConfusion(classes, classes)
	for batch, err := range data.NewLoader(set, *batchSize).InOrder(ctx) {
		if err != nil {
			return nil, err
		}
		guesses, err := predict(model, batch.X)
		if err != nil {
			return nil, err
		}
		if err := scores.Add(guesses, batch.Y); err != nil {
			return nil, err
		}
	}
	return scores, nil
}
