package ops

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// A slice's start is an operand, so that moving it along a tensor needs no new plan.
var sliceOp, unsliceOp *graph.Op

// Slice returns elements [start, end) of x along an axis, without copying. As in PyTorch, a
// negative bound counts from the end, and one past either end stops there.
func Slice(x graph.Tensor, axis, start, end int) graph.Tensor {
	return SliceStep(x, axis, start, end, 1)
}

// SliceStep is [Slice], but takes only every step-th element.
func SliceStep(x graph.Tensor, axis, start, end, step int) graph.Tensor {
	axis = axisOf("Slice", x, axis)
	if step < 1 {
		graph.Fail("Slice", []graph.Tensor{x}, "the step %d is not positive", step)
	}
	size := x.Dim(axis)
	bound := func(i int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, 0), size)
	}
	start, step = bound(start), min(step, max(size, 1))
	length := (max(bound(end)-start, 0) + step - 1) / step
	return sliceOp.Apply([]int{axis, length, step}, x, graph.Scalar(start))
}

// Select returns element i of x along an axis, with that axis removed, without copying.
// A negative i counts from the end.
func Select(x graph.Tensor, axis, i int) graph.Tensor {
	axis = axisOf("Select", x, axis)
	size := x.Dim(axis)
	if i < -size || i >= size {
		graph.Fail("Select", []graph.Tensor{x}, "index %d is out of range for axis %d", i, axis)
	}
	i = (i + size) % size
	return Reshape(Slice(x, axis, i, i+1), slices.Delete(appendShape(make([]int, 0, 8), x), axis, axis+1)...)
}

func init() {
	resizedType := func(attr []int, in []graph.Type) (graph.Type, error) {
		in[0].Shape[attr[0]] = attr[1]
		return in[0], nil
	}
	undoneBy := func(op **graph.Op) gradRule {
		return func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
			axis, step := n.Attr()[0], n.Attr()[2]
			return (*op).Apply([]int{axis, n.In(0).Dim(axis), step}, dy, n.In(1))
		}
	}
	sliceOp = primitive("Slice", backends.Slice, resizedType, undoneBy(&unsliceOp))
	unsliceOp = primitive("Unslice", backends.Unslice, resizedType, undoneBy(&sliceOp))
}
