package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/graph"
)

// resolveAxis returns an axis counted from the start. As in PyTorch, a scalar has axis 0.
func resolveAxis(axis, rank int) (int, error) {
	n := max(rank, 1)
	if axis < -n || axis >= n {
		return 0, fmt.Errorf("axis %d is out of range for rank %d", axis, rank)
	}
	return (axis + n) % n, nil
}

// resolveAxes returns distinct axes counted from the start, in order. None means all of them.
func resolveAxes(axes []int, rank int) ([]int, error) {
	if len(axes) == 0 {
		return span(0, rank), nil
	}
	resolved := make([]int, len(axes))
	for i, axis := range axes {
		var err error
		if resolved[i], err = resolveAxis(axis, rank); err != nil {
			return nil, err
		}
		if slices.Contains(resolved[:i], resolved[i]) {
			return nil, fmt.Errorf("axes %v name one axis twice", axes)
		}
	}
	slices.Sort(resolved)
	return resolved[:min(len(resolved), rank)], nil
}

// axisOf returns an axis that x really has, counted from the start, or fails op.
func axisOf(op string, x graph.Tensor, axis int) int {
	rank := x.Rank()
	if axis < -rank || axis >= rank {
		graph.Fail(op, []graph.Tensor{x}, "axis %d is out of range for rank %d", axis, rank)
	}
	return (axis + rank) % rank
}

// axisOrScalar is like axisOf, but lets a scalar have axis 0.
func axisOrScalar(op string, x graph.Tensor, axis int) int {
	axis, err := resolveAxis(axis, x.Rank())
	if err != nil {
		graph.Fail(op, []graph.Tensor{x}, "%w", err)
	}
	return axis
}

// span returns from, from+1, ..., to-1.
func span(from, to int) []int {
	s := make([]int, 0, max(to-from, 0))
	for i := from; i < to; i++ {
		s = append(s, i)
	}
	return s
}

// ones returns a shape of n axes of size 1.
func ones(n int) []int { return slices.Repeat([]int{1}, n) }

// appendShape appends the shape of x to dst. With a dst on the stack, it allocates nothing.
func appendShape(dst []int, x graph.Tensor) []int {
	for axis := range x.Rank() {
		dst = append(dst, x.Dim(axis))
	}
	return dst
}

// broadcast returns the shape that operands of these types broadcast to.
func broadcast(in ...graph.Type) ([]int, error) {
	var shape []int
	for _, t := range in {
		shape = append(ones(max(len(t.Shape)-len(shape), 0)), shape...)
		tail := shape[len(shape)-len(t.Shape):]
		for i, size := range t.Shape {
			if tail[i] == 1 {
				tail[i] = size
			} else if size != 1 && size != tail[i] {
				return nil, fmt.Errorf("the shapes do not broadcast: sizes %d and %d differ", tail[i], size)
			}
		}
	}
	return shape, nil
}

// lined returns x, or a vector if it is a scalar, and an axis of that, for an expansion.
func lined(x graph.Tensor, axis int) (graph.Tensor, int) {
	return atLeastVector(x), must(resolveAxis(axis, x.Rank()))
}

func atLeastVector(x graph.Tensor) graph.Tensor {
	if x.Rank() == 0 {
		return Reshape(x, 1)
	}
	return x
}

// resized returns the shape of x with another size on one axis.
func resized(x graph.Tensor, axis, size int) []int {
	shape := x.Shape()
	shape[axis] = size
	return shape
}

// alongAxis reshapes the vector v so that it broadcasts along one axis of a tensor of this rank.
func alongAxis(v graph.Tensor, axis, rank int) graph.Tensor {
	return Reshape(v, append([]int{v.Len()}, ones(rank-1-axis)...)...)
}
