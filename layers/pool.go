package layers

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// MaxPool is [ops.MaxPool] as a layer.
type MaxPool struct {
	Size    int
	Options []ops.Option
}

// NewMaxPool returns a pooling whose windows have this size along each spatial axis.
// Its options are [ops.Kernel], [ops.Stride], [ops.Padding], [ops.Dilation] and [ops.CeilMode].
func NewMaxPool(size int, options ...ops.Option) *MaxPool {
	return &MaxPool{Size: size, Options: slices.Clone(options)}
}

// Forward returns the largest element in each window of x, of shape [batch channels spatial...].
func (p *MaxPool) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.MaxPool(x, p.Size, p.Options...)
}

// AvgPool is [ops.AvgPool] as a layer.
type AvgPool MaxPool

// NewAvgPool returns a pooling whose windows have this size along each spatial axis, with the options of [ops.AvgPool].
func NewAvgPool(size int, options ...ops.Option) *AvgPool {
	return (*AvgPool)(NewMaxPool(size, options...))
}

// Forward returns the mean of each window of x, of shape [batch channels spatial...].
func (p *AvgPool) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.AvgPool(x, p.Size, p.Options...)
}

// AdaptiveAvgPool is [ops.AdaptiveAvgPool] as a layer.
type AdaptiveAvgPool struct {
	Size []int
}

// NewAdaptiveAvgPool returns a pooling whose result has one size along all spatial axes, or one for each.
func NewAdaptiveAvgPool(size ...int) *AdaptiveAvgPool {
	return &AdaptiveAvgPool{Size: slices.Clone(size)}
}

// Forward returns the mean of each window of x, of shape [batch channels spatial...].
func (p *AdaptiveAvgPool) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.AdaptiveAvgPool(x, p.Size...)
}

// AdaptiveMaxPool is [ops.AdaptiveMaxPool] as a layer.
type AdaptiveMaxPool struct {
	Size []int
}

// NewAdaptiveMaxPool returns a pooling whose result has one size along all spatial axes, or one for each.
func NewAdaptiveMaxPool(size ...int) *AdaptiveMaxPool {
	return &AdaptiveMaxPool{Size: slices.Clone(size)}
}

// Forward returns the largest element in each window of x, of shape [batch channels spatial...].
func (p *AdaptiveMaxPool) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.AdaptiveMaxPool(x, p.Size...)
}
