package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// wide returns the type in which to update a parameter of type d, and to keep its state. In 16 bits,
// an epsilon and a small gradient's square would be zero, and a slow average would not move.
func wide(d graph.DType) graph.DType {
	if d.IsFloat() {
		return max(d, graph.Float32)
	}
	return d
}

func widened(x graph.Tensor) graph.Tensor { return ops.Cast(x, wide(x.DType())) }
