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
// Its options are [ops.Kernel], [ops.Stride], [ops.Padding] and [ops.Dilation].
func NewMaxPool(size int, options ...ops.Option) *MaxPool {
	return &MaxPool{Size: size, Options: slices.Clone(options)}
}

// Forward returns the largest element in each window of x, of shape [batch channels spatial...].
func (p *MaxPool) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.MaxPool(x, p.Size, p.Options...)
}
