package main

import (
	"fmt"
	"image"
	"image/color"

	"gonum.org/v1/plot/palette"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// drawTests writes a PNG for each of a few test images, from all over the set.
func drawTests(s session.Session, model layers.Layer, job task) error {
	count := min(pictures, job.test.Len())
	for i := range count {
		example, err := job.test.At(i * job.test.Len() / count)
		if err != nil {
			return err
		}
		guess, err := predict(model, ops.Unsqueeze(example.X, 0))
		if err != nil {
			return err
		}
		if err := s.WritePNG(fmt.Sprintf("test-%d.png", i), sideBySide(example, guess, job.classes)); err != nil {
			return err
		}
	}
	fmt.Printf("wrote %s: image, truth and prediction\n", s.Path("test-*.png"))
	return nil
}

// sideBySide draws an image, its true classes and its guessed ones. Class 0 is dark, and void is white.
func sideBySide(example data.Example, guess graph.Tensor, classes int) image.Image {
	const gap = 4
	height, width := example.Y.Dim(0), example.Y.Dim(1)
	picture := image.NewRGBA(image.Rect(0, 0, 3*width+2*gap, height))
	pixels, truth, guesses := graph.Values[float32](example.X), graph.Values[int](example.Y), graph.Values[int](guess)
	for i := range truth {
		channel := func(c int) uint8 { return uint8(255*pixels[c*len(truth)+i] + 0.5) }
		x, y := i%width, i/width
		picture.Set(x, y, color.RGBA{channel(0), channel(1), channel(2), 255})
		picture.Set(x+width+gap, y, colorOf(truth[i], classes))
		picture.Set(x+2*(width+gap), y, colorOf(guesses[i], classes))
	}
	return picture
}

func colorOf(class, classes int) color.Color {
	switch class {
	case 0:
		return color.Gray{Y: 40}
	case classes:
		return color.White
	}
	return palette.HSVA{H: float64(class-1) / float64(classes-1), S: 0.75, V: 0.7 + 0.3*float64(class%2), A: 1}
}
