package models

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// UNet gives each pixel of an image a score for each class.
type UNet struct {
	Down, Up []*layers.Sequential
	Head     *layers.Conv2D
}

// NewUNet returns a U-Net with one level for each width. Each level has half the size of the one before.
func NewUNet(in, classes int, widths ...int) *UNet {
	if len(widths) == 0 {
		graph.Fail("NewUNet", nil, "there are no widths")
	}
	level := func(in, out int) *layers.Sequential { return doubleConv(in, out, 1, layers.NewReLU()) }
	u := &UNet{}
	for _, width := range widths {
		u.Down, in = append(u.Down, level(in, width)), width
	}
	for _, width := range slices.Backward(widths[:len(widths)-1]) {
		u.Up, in = append(u.Up, level(in+width, width)), width
	}
	u.Head = layers.NewConv2D(in, classes, 1)
	return u
}

// Forward maps x, of shape [batch in height width], to logits of shape [batch classes height width].
// It must be possible to halve the height and the width once for each level after the first.
func (u *UNet) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	if factor := 1 << len(u.Up); x.Rank() != 4 || x.Dim(2)%factor != 0 || x.Dim(3)%factor != 0 {
		graph.Fail("UNet", []graph.Tensor{x}, "the input must be a batch of images whose sides are multiples of %d", factor)
	}
	skips := make([]graph.Tensor, 0, 8)
	for _, level := range u.Down[:len(u.Up)] {
		x = level.Forward(t, x)
		skips, x = append(skips, x), ops.MaxPool(x, 2)
	}
	x = u.Down[len(u.Up)].Forward(t, x)
	for i, level := range u.Up {
		x = level.Forward(t, ops.Concat(1, ops.UpsampleBy(x, ops.Bilinear, 2), skips[len(skips)-1-i]))
	}
	return u.Head.Forward(t, x)
}
