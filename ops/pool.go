package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
)

var maxPoolOp, maxPoolGradOp, avgPoolOp *graph.Op

// MaxPool returns the largest element in each window of x, of shape [batch channels spatial...]
// with one to three spatial axes. A window's first maximum gets its gradient.
// Its options are [Kernel], [Stride], [Padding], [Dilation] and [CeilMode].
func MaxPool(x graph.Tensor, size int, options ...Option) graph.Tensor {
	optionList(options).only("MaxPool", kernelSetting, strideSetting, paddingSetting, ceilModeSetting, dilationSetting)
	s := poolSettings("MaxPool", x, size, options)
	return maxPoolOp.Apply(s.appendAttr(make([]int, 0, 16)), x)
}

// AvgPool returns the mean of each window of x, of shape [batch channels spatial...] with one to
// three spatial axes. Its options are [Kernel], [Stride], [Padding], [CeilMode] and [ExcludePadding].
func AvgPool(x graph.Tensor, size int, options ...Option) graph.Tensor {
	optionList(options).only("AvgPool", kernelSetting, strideSetting, paddingSetting, ceilModeSetting, excludePaddingSetting)
	s := poolSettings("AvgPool", x, size, options)
	return avgPoolOp.Apply(s.appendAttr(append(make([]int, 0, 16), flag(optionList(options).has(excludePaddingSetting)))), x)
}

// spatialAxes returns how many axes of x follow its batch and channels, or fails op.
func spatialAxes(op string, x graph.Tensor) int {
	axes := x.Rank() - 2
	if axes < 1 || axes > maxSpatialAxes {
		graph.Fail(op, []graph.Tensor{x},
			"the input must have shape [batch channels spatial...], with 1 to %d spatial axes", maxSpatialAxes)
	}
	for axis := range axes {
		if x.Dim(2+axis) == 0 {
			graph.Fail(op, []graph.Tensor{x}, "a spatial axis is empty")
		}
	}
	return axes
}

func poolSettings(op string, x graph.Tensor, size int, options []Option) settings {
	axes := spatialAxes(op, x)
	s := parseOptions(op, axes, options)
	if !s.given[kernelSetting] {
		s.set(Kernel(size))
	}
	if !s.given[strideSetting] {
		s.values[strideSetting] = s.values[kernelSetting]
	}
	for axis := range axes {
		if padding := s.values[paddingSetting][axis]; 2*padding > s.values[kernelSetting][axis] {
			graph.Fail(op, []graph.Tensor{x}, "Padding %d is more than half of the window", padding)
		}
	}
	return s
}

func init() {
	maxPoolOp = composite("MaxPool",
		func(attr []int, in []graph.Tensor) graph.Tensor {
			x := in[0]
			domain(floats).require(x)
			windows := parseGeometry(attr).slide(x, math.Inf(-1))
			return Max(windows, span(x.Rank(), windows.Rank())...)
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
			return maxPoolGradOp.Apply(n.Attr(), n.In(0), n.Out(0), dy)
		})
	maxPoolGradOp = composite("MaxPoolGrad", maxPoolGrad, nil)
	avgPoolOp = composite("AvgPool", avgPool, nil)
}

func avgPool(attr []int, in []graph.Tensor) graph.Tensor {
	domain(floats).require(in[0])
	g, x := parseGeometry(attr[1:]), atLeastFloat32(in[0])
	windows := g.slide(x, 0)
	divisor := number(1, x)
	for i, w := range g.windows {
		size, padding := x.Dim(2+i), g.padding[i]
		margin := padding * (1 - attr[0]) // how much of the padding counts
		counts := must(align.Make[float64](windows.Dim(2 + i)))
		for j := range counts {
			start := j*w.Stride - padding
			counts[j] = float64(min(start+w.Size, size+margin) - max(start, -margin))
		}
		divisor = Mul(divisor, factorsAlong(x, 2+i, counts))
	}
	return Cast(Div(Sum(windows, span(x.Rank(), windows.Rank())...), divisor), in[0].DType())
}

// factorsAlong returns constants of the type of x that broadcast along one of its axes.
func factorsAlong(x graph.Tensor, axis int, values []float64) graph.Tensor {
	if slices.Min(values) == slices.Max(values) {
		return beside(x, number(values[0], x))
	}
	return alongAxis(beside(x, Cast(graph.New(values), x.DType())), axis, x.Rank())
}

func maxPoolGrad(attr []int, in []graph.Tensor) graph.Tensor {
	g, x := parseGeometry(attr), in[0]
	perWindow := func(v graph.Tensor) graph.Tensor { return Reshape(v, append(v.Shape(), ones(len(g.windows))...)...) }
	y, dy := perWindow(in[1]), perWindow(in[2])
	windows := g.slide(x, math.Inf(-1))
	hit := attains(windows, y)
	if slices.Max(g.padding) > 0 { // padding gets no credit, even where all of a window is -Inf
		hit = And(hit, g.slide(Expand(beside(x, number(1, x)), x.Shape()[2:]...), 0))
	}
	numbers, first := firstWhere(hit, span(x.Rank(), windows.Rank()), x.DType())
	return g.unslide(Where(Equal(first, numbers), dy, 0), x)
}
