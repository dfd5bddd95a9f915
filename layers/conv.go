package layers

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Conv is a convolution. The rank of its weight decides the number of spatial axes.
type Conv struct {
	Weight  *graph.Var // [out in/groups kernel...]
	Bias    *graph.Var // [out], or nil for none
	Options []ops.Option
}

type (
	// Conv1D is a [Conv] over sequences.
	Conv1D = Conv
	// Conv2D is a [Conv] over images.
	Conv2D = Conv
	// Conv3D is a [Conv] over volumes.
	Conv3D = Conv
)

// NewConv1D is [NewConv2D] with one spatial axis.
func NewConv1D(in, out, kernel int, options ...ops.Option) *Conv1D {
	return newConv("NewConv1D", out, ops.ConvWeightShape(1, in, out, kernel, options...), options)
}

// NewConv2D returns a convolution from in channels to out channels, with a square kernel.
// Its options are [ops.Kernel], [ops.Stride], [ops.Padding], [ops.Dilation] and [ops.Groups].
func NewConv2D(in, out, kernel int, options ...ops.Option) *Conv2D {
	return newConv("NewConv2D", out, ops.ConvWeightShape(2, in, out, kernel, options...), options)
}

// NewConv3D is [NewConv2D] with three spatial axes.
func NewConv3D(in, out, kernel int, options ...ops.Option) *Conv3D {
	return newConv("NewConv3D", out, ops.ConvWeightShape(3, in, out, kernel, options...), options)
}

func newConv(op string, out int, shape []int, options []ops.Option) *Conv {
	weight, bias := newWeightAndBias(op, out, shape...)
	return &Conv{Weight: weight, Bias: bias, Options: slices.Clone(options)}
}

// WithoutBias removes the bias, and returns c.
func (c *Conv) WithoutBias() *Conv {
	c.Bias = nil
	return c
}

// Forward convolves x, of shape [batch in spatial...] or [in spatial...].
func (c *Conv) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	weight, options := t.Read(c.Weight), c.appendOptions(make([]ops.Option, 0, 8), t)
	switch weight.Rank() - 2 {
	case 1:
		return ops.Conv1D(x, weight, options...)
	case 3:
		return ops.Conv3D(x, weight, options...)
	}
	return ops.Conv2D(x, weight, options...)
}

func (c *Conv) appendOptions(dst []ops.Option, t *graph.Tape) []ops.Option {
	return append(append(dst, ops.Bias(readOptional(t, c.Bias))), c.Options...)
}
