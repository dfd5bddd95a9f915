package reference

import (
	"github.com/tapir/tapir/backends"
)

// rearrange computes the primitives that move elements: the views, their adjoints, Pad and Concat.
func rearrange(n *backends.Node, in []Array, out Array) {
	x := in[0]
	switch n.Op {
	case backends.Reshape, backends.Barrier:
		copy(out.Data, x.Data)
	case backends.Expand:
		out.fill(x.at)
	case backends.Permute:
		source := make([]int, len(n.Attr))
		out.fill(func(index []int) backends.Scalar {
			for i, axis := range n.Attr {
				source[axis] = index[i]
			}
			return x.at(source)
		})
	case backends.Flip:
		out.fill(func(index []int) backends.Scalar {
			for _, axis := range n.Attr {
				index[axis] = x.Shape[axis] - 1 - index[axis]
			}
			return x.at(index)
		})
	case backends.Slice:
		out.fill(func(index []int) backends.Scalar { return x.at(sliced(n.Attr, in[1], index)) })
	case backends.Unslice:
		clear(out.Data)
		for _, index := range indices(x.Shape) {
			v := x.at(index)
			out.set(sliced(n.Attr, in[1], index), v)
		}
	case backends.Windows:
		windows := backends.ParseWindows(n.Attr)
		out.fill(func(index []int) backends.Scalar { return x.at(windowed(windows, index)) })
	case backends.Overlap:
		windows, add := backends.ParseWindows(n.Attr), Elementwise(backends.Add, x.DType, x.DType)
		clear(out.Data)
		for _, index := range indices(x.Shape) {
			v := x.at(index)
			index = windowed(windows, index)
			out.set(index, add(out.at(index), v, 0))
		}
	case backends.Pad:
		out.fill(in[1].at)
		before := make([]int, len(x.Shape))
		for axis := range before {
			before[axis] = n.Attr[2*axis]
		}
		place(x, before, out)
	case backends.Concat:
		corner := make([]int, len(x.Shape))
		for _, piece := range in {
			place(piece, corner, out)
			corner[n.Attr[0]] += piece.Shape[n.Attr[0]]
		}
	}
}

// sliced turns an index into a slice into one into the whole.
func sliced(attr []int, start Array, index []int) []int {
	axis, step := attr[0], attr[2]
	index[axis] = int(start.at(nil)) + index[axis]*step
	return index
}

// windowed turns an index into windows into one into the tensor that they slide over.
func windowed(windows []backends.Window, index []int) []int {
	index, within := index[:len(index)-len(windows)], index[len(index)-len(windows):]
	for i, w := range windows {
		axis := len(index) - len(windows) + i
		index[axis] = index[axis]*w.Stride + within[i]*w.Dilation
	}
	return index
}

// place copies x into out, with its first element at corner.
func place(x Array, corner []int, out Array) {
	for _, index := range indices(x.Shape) {
		v := x.at(index)
		for axis := range index {
			index[axis] += corner[axis]
		}
		out.set(index, v)
	}
}
