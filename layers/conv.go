package layers

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Conv2D is a convolution over images.
type Conv2D struct {
	Weight  *graph.Var // [out in/groups height width]
	Bias    *graph.Var // [out], or nil for none
	Options []ops.Option
}

// NewConv2D returns a convolution from in channels to out channels, with a square kernel.
// Its options are [ops.Kernel], [ops.Stride], [ops.Padding], [ops.Dilation] and [ops.Groups].
func NewConv2D(in, out, kernel int, options ...ops.Option) *Conv2D {
	weight, bias := newWeightAndBias("NewConv2D", ops.ConvWeightShape(2, in, out, kernel, options...)...)
	return &Conv2D{Weight: weight, Bias: bias, Options: slices.Clone(options)}
}

// WithoutBias removes the bias, and returns c.
func (c *Conv2D) WithoutBias() *Conv2D {
	c.Bias = nil
	return c
}

// Forward convolves x, of shape [batch in height width] or [in height width].
func (c *Conv2D) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	weight := t.Read(c.Weight)
	options := append(make([]ops.Option, 0, 8), ops.Bias(readOptional(t, c.Bias)))
	return ops.Conv2D(x, weight, append(options, c.Options...)...)
}
