package main

import (
	"fmt"
	"image"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/tapir/tapir/examples/internal/digits"
	"github.com/tapir/tapir/graph"
)

const columns = 12 // of digits

// drawGuesses draws a row of right guesses above a row of wrong ones.
func drawGuesses(set digits.Set, guesses graph.Tensor) image.Image {
	picture := vgimg.New(10*vg.Inch, 2.2*vg.Inch)
	canvas := draw.Crop(draw.New(picture), 8, -8, 8, -8)
	tiles := draw.Tiles{Rows: 2, Cols: columns, PadX: 4, PadY: 6}
	var filled [2]int
	for i := range guesses.Len() {
		p, row := plot.New(), 0
		p.Title.Text = fmt.Sprint(guesses.At(i))
		if label := set.Labels.At(i); label != guesses.At(i) {
			p.Title.Text += fmt.Sprint(", not ", label)
			p.Title.TextStyle.Color, row = color.RGBA{R: 200, A: 255}, 1
		}
		if filled[row] < columns {
			digit := &image.Gray{Pix: set.Pixels(i), Stride: digits.Side, Rect: image.Rect(0, 0, digits.Side, digits.Side)}
			p.Add(plotter.NewImage(digit, 0, 0, 1, 1))
			p.HideAxes()
			p.Draw(tiles.At(canvas, filled[row], row))
			filled[row]++
		}
	}
	return picture.Image()
}
