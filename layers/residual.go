package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Residual adds the input of a layer to its result.
type Residual struct {
	Body Layer
	Skip Layer // what the input passes through on its way round Body, or nil for nothing
}

// NewResidual returns a skip connection round body.
func NewResidual(body Layer) *Residual {
	if isNil(body) {
		graph.Fail("NewResidual", nil, "the body is nil")
	}
	return &Residual{Body: body}
}

// WithSkip sets the layer that gives the input the shape of the body's result, and returns r.
func (r *Residual) WithSkip(skip Layer) *Residual {
	r.Skip = skip
	return r
}

// Forward returns Body(x) + Skip(x). The two must have the same shape.
func (r *Residual) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	y := r.Body.Forward(t, x)
	if !isNil(r.Skip) {
		x = r.Skip.Forward(t, x)
	}
	if !y.SameShape(x) {
		graph.Fail("Residual", []graph.Tensor{y, x}, "the body and the skip give different shapes")
	}
	return ops.Add(y, x)
}
