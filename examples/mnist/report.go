package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/tapir/tapir/graph"
)

const columns = 12 // of digits

// drawReport writes a PNG of the loss curve, above a row of right guesses and a row of wrong ones.
func drawReport(path string, losses []float64, set digits, guesses graph.Tensor) error {
	curve, err := lossCurve(losses)
	if err != nil {
		return err
	}
	picture := vgimg.New(10*vg.Inch, 6*vg.Inch)
	canvas := draw.New(picture)
	curve.Draw(draw.Crop(canvas, 8, -16, 2.3*vg.Inch, -8))

	strip := draw.Crop(canvas, 8, -8, 8, -3.8*vg.Inch)
	tiles := draw.Tiles{Rows: 2, Cols: columns, PadX: 4, PadY: 6}
	var filled [2]int
	for i := range guesses.Len() {
		p, row := plot.New(), 0
		p.Title.Text = fmt.Sprint(guesses.At(i))
		if label := set.labels.At(i); label != guesses.At(i) {
			p.Title.Text += fmt.Sprint(", not ", label)
			p.Title.TextStyle.Color, row = color.RGBA{R: 200, A: 255}, 1
		}
		if filled[row] < columns {
			pixels := graph.Values[uint8](set.images.CopyRows([]int{i}))
			p.Add(plotter.NewImage(&image.Gray{Pix: pixels, Stride: side, Rect: image.Rect(0, 0, side, side)}, 0, 0, 1, 1))
			p.HideAxes()
			p.Draw(tiles.At(strip, filled[row], row))
			filled[row]++
		}
	}
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: picture}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o666)
}

func lossCurve(losses []float64) (*plot.Plot, error) {
	points := make(plotter.XYs, len(losses))
	for i, loss := range losses {
		points[i] = plotter.XY{X: float64(i + 1), Y: loss}
	}
	line, err := plotter.NewLine(points)
	if err != nil {
		return nil, err
	}
	line.Color = color.RGBA{R: 30, G: 90, B: 170, A: 255}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Training loss, and guesses on test digits", "step", "cross-entropy"
	p.Add(plotter.NewGrid(), line)
	p.Y.Min = 0
	return p, nil
}
