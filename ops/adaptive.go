package ops

import (
	"slices"

	"github.com/tapir/tapir/graph"
)

var adaptiveAvgPoolOp, adaptiveMaxPoolOp *graph.Op

// AdaptiveAvgPool averages x, of shape [batch channels spatial...], over windows chosen to give
// the spatial axes these sizes: one for all of them, or one for each.
func AdaptiveAvgPool(x graph.Tensor, size ...int) graph.Tensor {
	return adaptiveAvgPoolOp.Apply(appendSizes(make([]int, 0, 8), "AdaptiveAvgPool", x, size), x)
}

// AdaptiveMaxPool is like [AdaptiveAvgPool], but takes the first largest element of each window.
func AdaptiveMaxPool(x graph.Tensor, size ...int) graph.Tensor {
	return adaptiveMaxPoolOp.Apply(appendSizes(make([]int, 0, 8), "AdaptiveMaxPool", x, size), x)
}

// appendSizes appends a new size for each spatial axis of x, given one for all or one for each.
func appendSizes(dst []int, op string, x graph.Tensor, sizes []int) []int {
	for axis := range spatialAxes(op, x) {
		size := perAxis(op, x, sizes, axis)
		if size < 1 || size > maxResized {
			graph.Fail(op, []graph.Tensor{x}, "the size %d is out of range", size)
		}
		dst = append(dst, size)
	}
	return dst
}

// maxResized bounds the tables of positions that resizing an axis takes.
const maxResized = 1 << 26

// perAxis returns the value for a spatial axis of x, given one for all or one for each.
func perAxis[T any](op string, x graph.Tensor, values []T, axis int) T {
	if len(values) != 1 && len(values) != x.Rank()-2 {
		graph.Fail(op, []graph.Tensor{x}, "there are %d numbers, for %d spatial axes", len(values), x.Rank()-2)
	}
	return values[axis%len(values)]
}

func init() {
	adaptiveAvgPoolOp = composite("AdaptiveAvgPool", func(sizes []int, in []graph.Tensor) graph.Tensor {
		domain(floats).require(in[0])
		x, shape := atLeastFloat32(in[0]), in[0].Shape()[:2]
		divisor, within := number(1, x), []int(nil)
		for i, size := range sizes {
			w := adaptWindows(x.Dim(2+i), size)
			if x = w.spread(x, 2+i); slices.Contains(w.fresh, false) {
				x = Where(alongAxis(graph.New(w.fresh), 2+i, x.Rank()), x, 0)
			}
			divisor = Mul(divisor, factorsAlong(x, 2+i, w.counts))
			shape, within = append(shape, size, w.width), append(within, 3+2*i)
		}
		return Cast(Div(Sum(Reshape(x, shape...), within...), divisor), in[0].DType())
	}, nil)
	adaptiveMaxPoolOp = composite("AdaptiveMaxPool", func(sizes []int, in []graph.Tensor) graph.Tensor {
		x, kernel := in[0], []int(nil)
		for i, size := range sizes {
			w := adaptWindows(x.Dim(2+i), size)
			x, kernel = w.spread(x, 2+i), append(kernel, w.width)
		}
		return MaxPool(x, 0, Kernel(kernel...))
	}, nil)
}

// adaptiveWindows are the windows along one axis, each brought to the width of the widest by
// repeating its last element.
type adaptiveWindows struct {
	width     int
	counts    []float64 // of each window's own elements
	positions []int     // of all the windows, end to end; nil if they tile the axis as it is
	fresh     []bool    // false for the repeats among positions
}

func adaptWindows(in, out int) adaptiveWindows {
	if in%out == 0 {
		return adaptiveWindows{width: in / out, counts: []float64{float64(in / out)}}
	}
	bounds := func(i int) (start, end int) {
		n, m := int64(in), int64(out)
		return int(int64(i) * n / m), int((int64(i+1)*n + m - 1) / m)
	}
	var w adaptiveWindows
	for i := range out {
		start, end := bounds(i)
		w.width, w.counts = max(w.width, end-start), append(w.counts, float64(end-start))
	}
	for i := range out {
		start, end := bounds(i)
		for at := start; at < start+w.width; at++ {
			w.positions, w.fresh = append(w.positions, min(at, end-1)), append(w.fresh, at < end)
		}
	}
	return w
}

// spread lays the windows of x end to end along an axis.
func (w adaptiveWindows) spread(x graph.Tensor, axis int) graph.Tensor {
	if w.positions == nil {
		return x
	}
	return IndexSelect(x, axis, graph.New(w.positions))
}
