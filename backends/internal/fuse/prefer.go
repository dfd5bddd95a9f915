package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// preferInnerAxes returns, for each node, the axis that its users would like innermost in memory,
// or -1. Wishes start at the outputs, which are row-major, and travel back as far as a product.
func preferInnerAxes(p *backends.Program) []int {
	inner := slices.Repeat([]int{-1}, len(p.Nodes))
	for _, output := range p.Outputs {
		inner[output] = axisAbove(p.Nodes[output].Shape, 1)
	}
	for i, n := range slices.Backward(p.Nodes) {
		for _, operand := range n.In {
			shape := p.Nodes[operand].Shape
			if axis := operandAxis(&n, inner[i], shape); axis >= 0 && axis < len(shape) && shape[axis] > 1 {
				inner[operand] = axis
			}
		}
	}
	return inner
}

// operandAxis returns the axis that n would like innermost in an operand of this shape, given the
// one that its own users would like.
func operandAxis(n *backends.Node, axis int, shape []int) int {
	switch {
	case n.Op == backends.Overlap:
		return len(n.Shape) - len(n.Attr)/3 - 1 // the channels
	case axis < 0:
		return -1
	case n.Op == backends.Permute:
		return n.Attr[axis]
	case n.Op == backends.Reshape:
		return axisAbove(shape, backends.Type{Shape: n.Shape[axis+1:]}.Len())
	case n.Op.IsElementwise():
		return axis + len(shape) - len(n.Shape)
	case n.Op == backends.Slice || n.Op == backends.Concat:
		return axis
	}
	return -1
}

// axisAbove returns the axis whose row-major stride is this, among those longer than 1, or -1.
func axisAbove(shape []int, stride int) int {
	for axis, s := range backends.RowMajor(shape) {
		if s == stride && shape[axis] > 1 {
			return axis
		}
	}
	return -1
}
