package layers

import "github.com/tapir/tapir/graph"

// Sequential feeds each of its layers the result of the one before.
// Their variables are named by position, as in "0.weight".
type Sequential struct {
	Layers []Layer `tapir:",inline"`
}

// NewSequential returns a chain of layers.
func NewSequential(layers ...Layer) *Sequential {
	return &Sequential{Layers: cloneLayers("NewSequential", layers)}
}

// Forward passes x through the layers, in order.
func (s *Sequential) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	for _, l := range s.Layers {
		x = l.Forward(t, x)
	}
	return x
}
