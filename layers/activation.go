package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// ReLU is [ops.ReLU] as a layer.
type ReLU struct{}

// NewReLU returns a ReLU layer.
func NewReLU() *ReLU { return &ReLU{} }

// Forward returns x where it is positive, and 0 elsewhere.
func (*ReLU) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.ReLU(x) }

// Tanh is [ops.Tanh] as a layer.
type Tanh struct{}

// NewTanh returns a Tanh layer.
func NewTanh() *Tanh { return &Tanh{} }

// Forward returns the hyperbolic tangent of x.
func (*Tanh) Forward(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Tanh(x) }
