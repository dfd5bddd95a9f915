package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// ConvTranspose is a transposed convolution. Its weight has shape [in out/groups kernel...].
type ConvTranspose Conv

// NewConvTranspose1D is [NewConvTranspose2D] with one spatial axis.
func NewConvTranspose1D(in, out, kernel int, options ...ops.Option) *ConvTranspose {
	return newConvTranspose("NewConvTranspose1D", 1, in, out, kernel, options)
}

// NewConvTranspose2D returns a transposed convolution from in channels to out channels.
// It takes the options of [NewConv2D], and [ops.OutputPadding].
func NewConvTranspose2D(in, out, kernel int, options ...ops.Option) *ConvTranspose {
	return newConvTranspose("NewConvTranspose2D", 2, in, out, kernel, options)
}

// NewConvTranspose3D is [NewConvTranspose2D] with three spatial axes.
func NewConvTranspose3D(in, out, kernel int, options ...ops.Option) *ConvTranspose {
	return newConvTranspose("NewConvTranspose3D", 3, in, out, kernel, options)
}

func newConvTranspose(op string, axes, in, out, kernel int, options []ops.Option) *ConvTranspose {
	return (*ConvTranspose)(newConv(op, out, ops.ConvWeightShape(axes, out, in, kernel, options...), options))
}

// WithoutBias removes the bias, and returns c.
func (c *ConvTranspose) WithoutBias() *ConvTranspose {
	c.Bias = nil
	return c
}

// Forward spreads out x, of shape [batch in spatial...] or [in spatial...].
func (c *ConvTranspose) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	weight, options := t.Read(c.Weight), (*Conv)(c).appendOptions(make([]ops.Option, 0, 8), t)
	switch weight.Rank() - 2 {
	case 1:
		return ops.ConvTranspose1D(x, weight, options...)
	case 3:
		return ops.ConvTranspose3D(x, weight, options...)
	}
	return ops.ConvTranspose2D(x, weight, options...)
}
