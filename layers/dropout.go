package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Dropout is [ops.Dropout] as a layer.
type Dropout struct {
	P float64 // the probability that an element is dropped
}

// NewDropout returns a layer that drops each element with probability p.
func NewDropout(p float64) *Dropout { return &Dropout{P: p} }

// Forward drops elements of x and scales up the rest if t is a training tape, and otherwise returns x.
func (d *Dropout) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Dropout(t, x, d.P) }

// DropoutChannels is [ops.DropoutChannels] as a layer.
type DropoutChannels struct {
	P float64 // the probability that a channel is dropped
}

// NewDropoutChannels returns a layer that drops each channel of each sample with probability p.
func NewDropoutChannels(p float64) *DropoutChannels { return &DropoutChannels{P: p} }

// Forward is like [Dropout.Forward], for whole channels of x, of shape [batch channels ...].
func (d *DropoutChannels) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.DropoutChannels(t, x, d.P)
}
