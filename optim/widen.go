package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A 16-bit parameter is updated in float32, and its state is float32. Otherwise an epsilon and a small gradient's
// square would be zero, and a slow average would not move.

func widened(x graph.Tensor) graph.Tensor { return ops.Cast(x, x.DType().Wide()) }

func isNarrow(d graph.DType) bool { return d != d.Wide() }

// A residual is what rounding has taken from a 16-bit parameter. It lets small updates add up.
type residual struct{ amount *graph.Var } // nil until it is needed

// restored returns a parameter's value as it was before it was rounded.
func (r *residual) restored(t *graph.Tape, stored graph.Tensor) graph.Tensor {
	if !isNarrow(stored.DType()) {
		return stored
	}
	whole := ops.Add(widened(stored), readLike(t, &r.amount, stored))
	return ops.Where(ops.Equal(ops.Cast(whole, stored.DType()), stored), whole, widened(stored)) // it may have been set since
}

// rounded returns a parameter's new value in its type d, and keeps the rest. It comes after restored.
func (r *residual) rounded(t *graph.Tape, whole graph.Tensor, d graph.DType) graph.Tensor {
	if !isNarrow(d) {
		return whole
	}
	stored := ops.Cast(whole, d)
	t.Assign(r.amount, ops.Sub(whole, widened(stored)))
	return stored
}
