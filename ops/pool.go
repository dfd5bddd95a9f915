package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
)

var maxPoolOp, maxPoolGradOp *graph.Op

// MaxPool returns the largest element in each window of x, of shape [batch channels spatial...]
// with one to three spatial axes. A window's first maximum gets its gradient.
// Its options are [Kernel], [Stride], [Padding] and [Dilation].
func MaxPool(x graph.Tensor, size int, options ...Option) graph.Tensor {
	s := poolSettings("MaxPool", x, size, options)
	return maxPoolOp.Apply(s.appendAttr(make([]int, 0, 16)), x)
}

func poolSettings(op string, x graph.Tensor, size int, options []Option) settings {
	axes := x.Rank() - 2
	if axes < 1 || axes > maxSpatialAxes {
		graph.Fail(op, []graph.Tensor{x}, "the input must have shape [batch channels spatial...], with 1 to %d spatial axes", maxSpatialAxes)
	}
	s := parseOptions(op, axes, options)
	s.forbid(groupsSetting, biasSetting)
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
