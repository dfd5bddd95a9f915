package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var concatOp, padOp *graph.Op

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

// pad adds before and after each axis of x this many elements of fill. A negative count crops.
func pad(x graph.Tensor, counts []int, fill float64) graph.Tensor {
	counts = slices.Clone(counts)
	for axis := range x.Rank() {
		before, after := &counts[2*axis], &counts[2*axis+1]
		if *before < 0 || *after < 0 {
			x = Slice(x, axis, max(-*before, 0), x.Dim(axis)+min(*after, 0))
			*before, *after = max(*before, 0), max(*after, 0)
		}
	}
	if !slices.ContainsFunc(counts, func(n int) bool { return n > 0 }) {
		return x
	}
	return padOp.Apply(counts, x, number(fill, x))
}

// unpad undoes pad.
func unpad(x graph.Tensor, counts []int) graph.Tensor {
	negated := make([]int, len(counts))
	for i, n := range counts {
		negated[i] = -n
	}
	return pad(x, negated, 0)
}

func init() {
	concatOp = primitive("Concat", backends.Concat, joinedType, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		axis, start := n.Attr()[0], n.Attr()[1+i]
		return Slice(dy, axis, start, start+n.In(i).Dim(axis))
	})
	padOp = primitive("Pad", backends.Pad,
		func(counts []int, in []graph.Type) (graph.Type, error) {
			for i, n := range counts {
				in[0].Shape[i/2] += n
			}
			return in[0], nil
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			inside := unpad(dy, n.Attr())
			if i == 0 {
				return inside
			}
			return Sub(Sum(dy), Sum(inside))
		})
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
