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
