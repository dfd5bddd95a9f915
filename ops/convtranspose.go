package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/graph"
)

var convTransposeOps [maxSpatialAxes]*graph.Op // by the number of spatial axes, less one

// ConvTranspose1D is [ConvTranspose2D] with one spatial axis.
func ConvTranspose1D(x, weight graph.Tensor, options ...Option) graph.Tensor {
	return convolveTransposed(1, x, weight, options)
}

// ConvTranspose2D is the adjoint of [Conv2D]: each element of x, of shape [batch in height width]
// or [in height width], adds its multiple of weight, of shape [in out/groups height width], to the
// result. Its options are [Stride], [Padding], [OutputPadding], [Dilation], [Groups] and [Bias].
func ConvTranspose2D(x, weight graph.Tensor, options ...Option) graph.Tensor {
	return convolveTransposed(2, x, weight, options)
}

// ConvTranspose3D is [ConvTranspose2D] with three spatial axes.
func ConvTranspose3D(x, weight graph.Tensor, options ...Option) graph.Tensor {
	return convolveTransposed(3, x, weight, options)
}

func convolveTransposed(axes int, x, weight graph.Tensor, options optionList) graph.Tensor {
	op := convTransposeOps[axes-1]
	options.only(op.Def().Name,
		kernelSetting, strideSetting, paddingSetting, outputPaddingSetting, dilationSetting, groupsSetting, biasSetting)
	s := convSettings(op.Def().Name, axes, x, weight, options)
	attr := append(make([]int, 0, 20), s.values[outputPaddingSetting][:]...)
	return applyConv(op, s.appendAttr(attr), x, weight, options.tensor(biasSetting))
}

func init() {
	for i := range convTransposeOps {
		convTransposeOps[i] = composite(fmt.Sprintf("ConvTranspose%dD", i+1), transposedConvolution, nil)
	}
}

func transposedConvolution(attr []int, in []graph.Tensor) graph.Tensor {
	extra, attr := attr[:maxSpatialAxes], attr[maxSpatialAxes:]
	g, x, weight := parseGeometry(attr), in[0], in[1]
	domain(numeric).require(in...)
	if x.Dim(1) != weight.Dim(0) {
		refuse("the input has %d channels, and the weight takes %d", x.Dim(1), weight.Dim(0))
	}
	if x.Dim(1)%g.groups != 0 {
		refuse("%d input channels do not make %d groups", x.Dim(1), g.groups)
	}
	shape, counts := []int{x.Dim(0), weight.Dim(1) * g.groups}, make([]int, 4)
	for i, w := range g.windows {
		if extra[i] >= max(w.Stride, w.Dilation) {
			refuse("OutputPadding %d is not less than the stride or the dilation", extra[i])
		}
		shape = append(shape, (x.Dim(2+i)-1)*w.Stride+w.Span()-2*g.padding[i]+extra[i])
		counts = append(counts, 0, extra[i]/w.Stride) // windows that the output padding makes room for
	}
	if slices.Min(shape[2:]) < 1 || slices.Contains(x.Shape()[2:], 0) {
		refuse("the input is too small: the result would have shape %v", shape)
	}
	y := convInputOp.Apply(attr, Expand(beside(x, number(0, x)), shape...), weight, pad(x, counts, 0))
	if len(in) == 2 {
		return y
	}
	return addBias(y, in[2], 1)
}
