package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var concatOp, stackOp, tileOp *graph.Op

// Concat joins tensors along an axis. Their other axes must agree; their types are promoted.
func Concat(axis int, xs ...graph.Tensor) graph.Tensor {
	if len(xs) == 0 {
		graph.Fail("Concat", nil, "there is nothing to join")
	}
	axis, d := axisOf("Concat", xs[0], axis), xs[0].DType()
	for _, x := range xs {
		d = promote(d, x.DType())
	}
	// After the axis come the places where the pieces start, for the gradient.
	attr, pieces, start := append(make([]int, 0, 8), axis), make([]graph.Tensor, 0, 7), 0
	for _, x := range xs {
		if x.Rank() != xs[0].Rank() {
			graph.Fail("Concat", []graph.Tensor{xs[0], x}, "the ranks differ")
		}
		attr, pieces, start = append(attr, start), append(pieces, Cast(x, d)), start+x.Dim(axis)
	}
	return concatOp.Apply(attr, pieces...)
}

// Stack joins tensors of one shape along a new axis, at this place in the result.
func Stack(axis int, xs ...graph.Tensor) graph.Tensor {
	if len(xs) == 0 {
		graph.Fail("Stack", nil, "there is nothing to join")
	}
	return stackOp.Apply([]int{axis}, xs...)
}

// Tile repeats x this many times along each of its last axes. Given more counts than x has axes,
// it adds axes at the front.
func Tile(x graph.Tensor, counts ...int) graph.Tensor { return tileOp.Apply(counts, x) }

func init() {
	concatOp = primitive("Concat", backends.Concat, joinedType, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		axis, start := n.Attr()[0], n.Attr()[1+i]
		return Slice(dy, axis, start, start+n.In(i).Dim(axis))
	})
	stackOp = composite("Stack", stack, nil)
	tileOp = composite("Tile", tile, nil)
}

func joinedType(attr []int, in []graph.Type) (graph.Type, error) {
	t, joined := in[0], attr[0]
	for _, piece := range in[1:] {
		for axis, size := range piece.Shape {
			if axis != joined && size != t.Shape[axis] {
				return t, fmt.Errorf("sizes %d and %d differ on axis %d, which is not the one joined", t.Shape[axis], size, axis)
			}
		}
		t.Shape[joined] += piece.Shape[joined]
	}
	return t, nil
}

func stack(attr []int, in []graph.Tensor) graph.Tensor {
	axis := must(resolveAxis(attr[0], in[0].Rank()+1))
	pieces := make([]graph.Tensor, len(in))
	for i, x := range in {
		if !x.SameShape(in[0]) {
			refuse("the shapes differ: %v and %v", in[0].Shape(), x.Shape())
		}
		pieces[i] = Unsqueeze(x, axis)
	}
	return Concat(axis, pieces...)
}

func tile(counts []int, in []graph.Tensor) graph.Tensor {
	x := in[0]
	if slices.ContainsFunc(counts, func(n int) bool { return n < 0 }) {
		refuse("the counts %v include a negative one", counts)
	}
	rank := max(len(counts), x.Rank())
	counts = append(ones(rank-len(counts)), counts...)
	var spaced, repeated, joined []int
	for axis, size := range append(ones(rank-x.Rank()), x.Shape()...) {
		spaced, repeated, joined = append(spaced, 1, size), append(repeated, counts[axis], size), append(joined, counts[axis]*size)
	}
	return Reshape(Expand(Reshape(x, spaced...), repeated...), joined...)
}
