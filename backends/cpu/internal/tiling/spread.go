package tiling

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A spread is rows of elements, for each of the points.
type spread struct {
	loop.Access     // of the first row, with no strides
	plane, row  int // how far apart points and rows are
}

// spreadIn makes room at the end of a buffer. The points lie an odd number of cache lines apart,
// so that they do not compete for the same sets.
func spreadIn(b *loop.Buffer, rows, width int) spread {
	line := align.Line / b.DType.Size()
	s := spread{loop.Access{Buffer: b, Offset: b.Len}, (ceilDiv(rows*width, line) | 1) * line, width}
	b.Len += points * s.plane
	return s
}

// over returns the accesses of the points in a loop whose last axis runs along a row, and whose
// axes from first up to that one count rows.
func (s spread) over(shape []int, first int) func(i, j int) loop.Access {
	strides := make([]int, len(shape))
	for axis, stride := range backends.RowMajor(shape[first : len(shape)-1]) {
		strides[first+axis] = stride * s.row
	}
	strides[len(shape)-1] = 1
	return func(i, j int) loop.Access {
		return loop.Access{Buffer: s.Buffer, Offset: s.Offset + (i*inSide+j)*s.plane, Strides: strides}
	}
}
