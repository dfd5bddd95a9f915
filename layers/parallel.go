package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Parallel gives each of its layers one slice of the input, and joins their results.
// Their variables are named by position, as in "0.weight".
type Parallel struct {
	InputAxis, OutputAxis int
	Layers                []Layer `tapir:",inline"`
}

// NewParallel returns layers side by side. A negative axis counts from the end.
func NewParallel(inputAxis, outputAxis int, layers ...Layer) *Parallel {
	if len(layers) == 0 {
		graph.Fail("NewParallel", nil, "there are no layers")
	}
	return &Parallel{InputAxis: inputAxis, OutputAxis: outputAxis, Layers: cloneLayers("NewParallel", layers)}
}

// Forward gives layer i slice i of x along the input axis, with that axis removed. It joins the
// results along the output axis, where their sizes may differ.
func (p *Parallel) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	if p.InputAxis < -x.Rank() || p.InputAxis >= x.Rank() {
		graph.Fail("Parallel", []graph.Tensor{x}, "the input has no axis %d", p.InputAxis)
	}
	if n := x.Dim(p.InputAxis); n != len(p.Layers) {
		graph.Fail("Parallel", []graph.Tensor{x}, "axis %d has %d slices, for %d layers", p.InputAxis, n, len(p.Layers))
	}
	pieces := ops.Unbind(x, p.InputAxis)
	for i, l := range p.Layers {
		pieces[i] = l.Forward(t, pieces[i])
	}
	return ops.Concat(p.OutputAxis, pieces...)
}
