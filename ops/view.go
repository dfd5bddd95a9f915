package ops

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var reshapeOp, permuteOp, expandOp, flipOp *graph.Op

// Reshape returns the elements of x, in row-major order, in another shape. One size may be -1,
// for whatever is left.
func Reshape(x graph.Tensor, shape ...int) graph.Tensor { return reshapeOp.Apply(shape, x) }

// Flatten joins the axes of x from start on into one.
func Flatten(x graph.Tensor, start int) graph.Tensor {
	x = atLeastVector(x)
	start = axisOf("Flatten", x, start)
	shape := appendShape(make([]int, 0, 8), x)
	for _, size := range shape[start+1:] {
		shape[start] *= size
	}
	return Reshape(x, shape[:start+1]...)
}

// Unsqueeze gives x a new axis of size 1, at this place in the result.
func Unsqueeze(x graph.Tensor, axis int) graph.Tensor {
	at, err := resolveAxis(axis, x.Rank()+1)
	if err != nil {
		graph.Fail("Unsqueeze", []graph.Tensor{x}, "%w", err)
	}
	return Reshape(x, slices.Insert(appendShape(make([]int, 0, 8), x), at, 1)...)
}

// Squeeze removes those of the axes that have size 1. No axes means all of them.
func Squeeze(x graph.Tensor, axes ...int) graph.Tensor {
	shape := appendShape(make([]int, 0, 8), x)
	if len(axes) == 0 {
		return Reshape(x, slices.DeleteFunc(shape, func(size int) bool { return size == 1 })...)
	}
	const removed = -1
	for _, axis := range axes {
		if axis = axisOrScalar("Squeeze", x, axis); x.Rank() > 0 && x.Dim(axis) == 1 {
			shape[axis] = removed
		}
	}
	return Reshape(x, slices.DeleteFunc(shape, func(size int) bool { return size == removed })...)
}

// Permute returns x with its axes in this order.
func Permute(x graph.Tensor, axes ...int) graph.Tensor {
	resolved := make([]int, 0, 8)
	for _, axis := range axes {
		resolved = append(resolved, axisOf("Permute", x, axis))
	}
	return permuteOp.Apply(resolved, x)
}

// Transpose returns x with axes i and j swapped.
func Transpose(x graph.Tensor, i, j int) graph.Tensor {
	if x.Rank() == 0 && max(i, j) <= 0 && min(i, j) >= -1 {
		return x
	}
	i, j = axisOf("Transpose", x, i), axisOf("Transpose", x, j)
	axes := make([]int, 0, 8)
	for axis := range x.Rank() {
		axes = append(axes, axis)
	}
	axes[i], axes[j] = j, i
	return permuteOp.Apply(axes, x)
}

// Expand broadcasts x to a shape, without copying. A size of -1 leaves that axis as it is.
func Expand(x graph.Tensor, shape ...int) graph.Tensor { return expandOp.Apply(shape, x) }

// Flip reverses x along the axes.
func Flip(x graph.Tensor, axes ...int) graph.Tensor {
	if len(axes) == 0 {
		return x
	}
	resolved, err := resolveAxes(slices.Clone(axes), x.Rank())
	if err != nil {
		graph.Fail("Flip", []graph.Tensor{x}, "%w", err)
	}
	return flipOp.Apply(resolved, x)
}

func reshapeLike(x, like graph.Tensor) graph.Tensor {
	return Reshape(x, appendShape(make([]int, 0, 8), like)...)
}

func expandLike(x, like graph.Tensor) graph.Tensor {
	return Expand(x, appendShape(make([]int, 0, 8), like)...)
}

func init() {
	reshapeOp = primitive("Reshape", backends.Reshape, reshapedType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		return reshapeLike(dy, n.In(0))
	})
	permuteOp = primitive("Permute", backends.Permute, permutedType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		inverse := make([]int, 0, 8)
		for axis := range n.Attr() {
			inverse = append(inverse, slices.Index(n.Attr(), axis))
		}
		return permuteOp.Apply(inverse, dy)
	})
	expandOp = primitive("Expand", backends.Expand, expandedType, func(_ graph.Node, _ int, dy graph.Tensor) graph.Tensor { return dy })
	flipOp = primitive("Flip", backends.Flip, sameType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		return flipOp.Apply(n.Attr(), dy)
	})
}

func sameType(_ []int, in []graph.Type) (graph.Type, error) { return in[0], nil }

func reshapedType(shape []int, in []graph.Type) (graph.Type, error) {
	t := graph.Type{DType: in[0].DType, Shape: slices.Clone(shape)}
	if free := slices.Index(shape, -1); free >= 0 {
		if t.Shape[free] = 1; t.Len() == 0 || slices.Contains(t.Shape, -1) {
			return t, fmt.Errorf("the -1 in shape %v is ambiguous", shape)
		}
		t.Shape[free] = in[0].Len() / t.Len()
	}
	if t.Len() != in[0].Len() {
		return t, fmt.Errorf("%d elements do not fit shape %v", in[0].Len(), shape)
	}
	return t, nil
}

func permutedType(axes []int, in []graph.Type) (graph.Type, error) {
	t := graph.Type{DType: in[0].DType}
	if !slices.Equal(slices.Sorted(slices.Values(axes)), span(0, len(in[0].Shape))) {
		return t, fmt.Errorf("%v does not name each axis once", axes)
	}
	for _, axis := range axes {
		t.Shape = append(t.Shape, in[0].Shape[axis])
	}
	return t, nil
}

func expandedType(shape []int, in []graph.Type) (graph.Type, error) {
	t := graph.Type{DType: in[0].DType, Shape: slices.Clone(shape)}
	extra := len(shape) - len(in[0].Shape)
	if extra < 0 {
		return t, errors.New("the new shape has fewer axes")
	}
	for i, size := range in[0].Shape {
		if shape[extra+i] == -1 {
			t.Shape[extra+i] = size
		} else if size != 1 && size != shape[extra+i] {
			return t, fmt.Errorf("the tensor does not broadcast to shape %v", shape)
		}
	}
	return t, nil
}
