// Package convert changes the element type of weights.
package convert

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// To returns the tensor with this name in type d, or an error if that would make a finite element infinite.
func To(name string, x graph.Tensor, d graph.DType) (graph.Tensor, error) {
	y := ops.Cast(x, d)
	if x.DType() != d && x.DType().Size() >= d.Size() && ops.Any(Overflows(x, y)).Item() != 0 {
		return y, fmt.Errorf("tensor %q has values that are too large for %v", name, d)
	}
	return y, nil
}

// Overflows says which finite elements a cast has made infinite.
func Overflows(before, after graph.Tensor) graph.Tensor {
	return ops.And(ops.IsFinite(before), ops.IsInf(after))
}
