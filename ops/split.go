package ops

import (
	"slices"

	"github.com/tapir/tapir/graph"
)

// On a tape a cut is one op, so that its gradient is one join and not a sum of padded pieces.
// The first attribute is the axis. Split's sizes follow.
var splitOp, unbindOp *graph.Op

// Split cuts x along an axis into pieces of these sizes, without copying. Given one size, it cuts
// as many pieces as it takes, and the last may be shorter.
func Split(x graph.Tensor, axis int, sizes ...int) []graph.Tensor {
	attr := append(append(make([]int, 0, 8), axisOf("Split", x, axis)), sizes...)
	if x.Tape() == nil {
		return split(attr, x)
	}
	return splitOp.Append(nil, attr, x)
}

// Chunk cuts x along an axis into at most count pieces of one size, but for a shorter last one.
func Chunk(x graph.Tensor, axis, count int) []graph.Tensor {
	if count < 1 {
		graph.Fail("Chunk", []graph.Tensor{x}, "the count %d is not positive", count)
	}
	length := x.Dim(axisOf("Chunk", x, axis))
	if length == 0 {
		return slices.Repeat([]graph.Tensor{x}, count)
	}
	return Split(x, axis, (length-1)/count+1)
}

// Unbind returns the result of [Select] for each place along an axis.
func Unbind(x graph.Tensor, axis int) []graph.Tensor {
	return unbind(make([]graph.Tensor, 0, 8), x, axis) // inlined, so that a few pieces stay on the caller's stack
}

func init() {
	splitOp = graph.Register(graph.OpDef{
		Name:   "Split",
		Expand: func(attr []int, in []graph.Tensor) []graph.Tensor { return split(attr, in[0]) },
		Grad:   func(n graph.Node, _ int, dys []graph.Tensor) graph.Tensor { return Concat(n.Attr()[0], dys...) },
	})
	unbindOp = graph.Register(graph.OpDef{
		Name:   "Unbind",
		Expand: func(attr []int, in []graph.Tensor) []graph.Tensor { return appendSelected(nil, in[0], attr[0]) },
		Grad:   func(n graph.Node, _ int, dys []graph.Tensor) graph.Tensor { return Stack(n.Attr()[0], dys...) },
	})
}

func split(attr []int, x graph.Tensor) []graph.Tensor {
	axis, sizes := attr[0], attr[1:]
	length := x.Dim(axis)
	if len(sizes) == 1 && sizes[0] > 0 {
		size := sizes[0]
		if sizes = slices.Repeat([]int{size}, length/size); length%size != 0 || length == 0 {
			sizes = append(sizes, length%size)
		}
	}
	pieces, start := make([]graph.Tensor, 0, len(sizes)), 0
	for _, size := range sizes {
		if size < 0 || size > length-start {
			break
		}
		pieces, start = append(pieces, Slice(x, axis, start, start+size)), start+size
	}
	if len(pieces) != len(sizes) || start != length {
		graph.Fail("Split", []graph.Tensor{x}, "sizes %v do not make up the %d elements of axis %d", slices.Clone(sizes), length, axis)
	}
	return pieces
}

func unbind(dst []graph.Tensor, x graph.Tensor, axis int) []graph.Tensor {
	if axis = axisOf("Unbind", x, axis); x.Tape() == nil {
		return appendSelected(dst, x, axis)
	}
	return unbindOp.Append(dst, []int{axis}, x)
}

func appendSelected(dst []graph.Tensor, x graph.Tensor, axis int) []graph.Tensor {
	for i := range x.Dim(axis) {
		dst = append(dst, Select(x, axis, i))
	}
	return dst
}
