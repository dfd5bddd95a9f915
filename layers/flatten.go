package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Flatten makes a vector of each sample in a batch.
type Flatten struct{}

// NewFlatten returns a Flatten layer.
func NewFlatten() *Flatten { return &Flatten{} }

// Forward joins all the axes of x but the first into one.
func (*Flatten) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Flatten(x, 1) }
