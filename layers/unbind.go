package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// unbindOp is [ops.Unbind] as one op, whose gradient is one join and not a sum of padded slices.
// Its attribute is the axis.
var unbindOp = graph.NewOp(graph.OpDef{
	Name:   "Unbind",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor { return ops.Unbind(in[0], attr[0]) },
	Grad:   func(n graph.Node, _ int, dys []graph.Tensor) graph.Tensor { return stackOp.Apply(n.Attr(), dys...) },
})

// stackOp is [ops.Stack] as one op, which records any number of operands without allocating.
var stackOp = graph.NewOp(graph.OpDef{
	Name:   "Stack",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor { return []graph.Tensor{ops.Stack(attr[0], in...)} },
})

// appendSlices appends the slices of x along an axis, with that axis removed.
func appendSlices(dst []graph.Tensor, x graph.Tensor, axis int) []graph.Tensor {
	return unbindOp.Append(dst, []int{axis}, x)
}
