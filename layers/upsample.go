package layers

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Upsample is [ops.UpsampleBy] as a layer.
type Upsample struct {
	Mode   ops.Interpolation
	Factor []float64
}

// NewUpsample returns a layer that scales all spatial axes by one factor, or each by its own.
func NewUpsample(mode ops.Interpolation, factor ...float64) *Upsample {
	return &Upsample{Mode: mode, Factor: slices.Clone(factor)}
}

// Forward resizes x, of shape [batch channels spatial...].
func (u *Upsample) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.UpsampleBy(x, u.Mode, u.Factor...)
}
