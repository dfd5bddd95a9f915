package export

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// composites give the ONNX operator for one of tapir's ops, or nil where its expansion must do.
// They know how package ops lays out each op's attributes.
var composites = map[string]func(c call) *node{
	"MatMul": func(c call) *node { return c.add("MatMul", nil, c.operands()...) },
	"Linear": func(c call) *node {
		if c.in[0].Rank() != 2 || !c.out.DType().IsFloat() {
			return nil
		}
		return c.add("Gemm", attributes{"transB", 1}, c.operands()...)
	},
	"Conv1D": conv, "Conv2D": conv, "Conv3D": conv,
	"ConvTranspose1D": convTranspose, "ConvTranspose2D": convTranspose, "ConvTranspose3D": convTranspose,
	"MaxPool": func(c call) *node {
		g := parseGeometry(c.attr)
		return c.pool("MaxPool", g, "dilations", g.dilations)
	},
	"AvgPool": func(c call) *node {
		g, padsCount := parseGeometry(c.attr[1:]), 1-c.attr[0]
		if g.ceil == 1 && padsCount == 1 { // in this opset, what hangs over the end would count too
			return nil
		}
		return c.pool("AveragePool", g, "count_include_pad", padsCount)
	},
	"Upsample":   upsample,
	"Softmax":    alongAxis("Softmax"),
	"LogSoftmax": alongAxis("LogSoftmax"),
	"LayerNorm": func(c call) *node {
		const noWeight = 1 << 2
		if c.attr[len(c.attr)-1]&noWeight != 0 || !c.plainNorm(c.in[2:]) {
			return nil
		}
		attrs := attributes{"axis", 1 - len(c.attr), "epsilon", c.in[1].Item()}
		return c.add("LayerNormalization", attrs, slices.Delete(c.operands(), 1, 2)...)
	},
	"BatchNorm": func(c call) *node {
		if ofBatch, absent := c.attr[0], c.attr[1]; ofBatch != 0 || absent != 0 {
			return nil
		}
		return batchNorm(c)
	},
	"onnx.BatchNorm": batchNorm,
	"IndexSelect": func(c call) *node {
		if c.in[0].Rank() == 0 {
			return nil
		}
		index := c.cast(c.operand(1), graph.Int64)
		index.idle = c.in[1].DType() == graph.Int64
		return c.add("Gather", attributes{"axis", c.attr[0]}, c.operand(0), index)
	},
	"Mean": func(c call) *node {
		if c.in[0].Rank() == 0 || c.in[0].Len() == 0 {
			return nil
		}
		return c.add("ReduceMean", attributes{"keepdims", c.attr[0]}, c.operand(0), c.integers(c.attr[1:]...))
	},
	"LeakyReLU": withAlpha("LeakyRelu"), "ELU": withAlpha("Elu"),
	"ReLU": ofFloats("Relu"), "Sigmoid": ofFloats("Sigmoid"), "Softplus": ofFloats("Softplus"), "Softsign": ofFloats("Softsign"),
	"HardSwish": ofFloats("HardSwish"),
	"Tan":       ofFloats("Tan"), "Atan": ofFloats("Atan"), "Asin": ofFloats("Asin"), "Acos": ofFloats("Acos"),
}

// batchNorm allows statistics that are wider than the weights.
func batchNorm(c call) *node {
	mean, variance := c.in[4], c.in[5]
	if !c.plainNorm(c.in[2:4]) || mean.DType() != variance.DType() || mean.DType().Wide() != c.out.DType().Wide() {
		return nil
	}
	return c.add("BatchNormalization", attributes{"epsilon", c.in[1].Item()}, slices.Delete(c.operands(), 1, 2)...)
}

func ofFloats(kind string) func(call) *node {
	return func(c call) *node {
		if !c.in[0].DType().IsFloat() {
			return nil
		}
		return c.add(kind, nil, c.operand(0))
	}
}

func withAlpha(kind string) func(call) *node {
	return func(c call) *node {
		if !c.fixed(c.in[1]) {
			return nil
		}
		return c.add(kind, attributes{"alpha", c.in[1].Item()}, c.operand(0))
	}
}

func alongAxis(kind string) func(call) *node {
	return func(c call) *node {
		if c.in[0].Rank() == 0 {
			return nil
		}
		return c.add(kind, attributes{"axis", c.attr[0]}, c.operand(0))
	}
}

// plainNorm reports whether a norm's second operand, eps, is a constant, and its weights have the result's type.
func (c call) plainNorm(weights []tensor) bool {
	return c.fixed(c.in[1]) && !slices.ContainsFunc(weights, func(x tensor) bool { return x.DType() != c.out.DType() })
}

// A geometry says how a convolution or a pooling slides.
type geometry struct {
	groups, ceil                        int
	kernel, strides, dilations, padding []int
}

func parseGeometry(attr []int) geometry {
	g := geometry{groups: attr[0], ceil: attr[1]}
	for axis := range slices.Chunk(attr[2:], 4) {
		g.kernel, g.strides = append(g.kernel, axis[0]), append(g.strides, axis[1])
		g.dilations, g.padding = append(g.dilations, axis[2]), append(g.padding, axis[3])
	}
	return g
}

func (g geometry) attributes(more ...any) attributes {
	return append(attributes{"kernel_shape", g.kernel, "strides", g.strides, "pads", slices.Repeat(g.padding, 2)}, more...)
}

func conv(c call) *node {
	if !c.out.DType().IsFloat() {
		return nil
	}
	g := parseGeometry(c.attr)
	return c.add("Conv", g.attributes("dilations", g.dilations, "group", g.groups), c.operands()...)
}

func convTranspose(c call) *node {
	g := parseGeometry(c.attr[3:])
	extra := c.attr[:len(g.kernel)]
	if !c.out.DType().IsFloat() || slices.Max(extra) >= slices.Min(g.strides) {
		return nil
	}
	return c.add("ConvTranspose", g.attributes("dilations", g.dilations, "group", g.groups, "output_padding", extra), c.operands()...)
}

func (c call) pool(kind string, g geometry, more ...any) *node {
	for i, stride := range g.strides { // in ceil mode, this opset keeps a last window that starts in the padding
		room := c.in[0].Dim(2+i) + 2*g.padding[i] - (g.kernel[i]-1)*g.dilations[i] - 1
		if room < 0 || c.out.Dim(2+i) != (room+g.ceil*(stride-1))/stride+1 {
			return nil
		}
	}
	return c.add(kind, g.attributes(append(more, "ceil_mode", g.ceil)...), c.operand(0))
}

// upsample gives a Resize for whole factors.
func upsample(c call) *node {
	x, mode := c.in[0], ops.Interpolation(c.attr[0])
	scales, halves := []float32{1, 1}, c.attr[x.Rank()-1:]
	for i := range x.Rank() - 2 {
		factor := float64(c.out.Dim(2+i)) / float64(x.Dim(2+i))
		if len(halves) > 0 {
			factor = math.Float64frombits(uint64(halves[2*i])<<32 | uint64(uint32(halves[2*i+1])))
		}
		if scales = append(scales, float32(factor)); factor != math.Floor(factor) {
			return nil
		}
	}
	if !x.DType().IsFloat() || mode != ops.Nearest && x.Rank() == 3 {
		return nil
	}
	const coordinates = "coordinate_transformation_mode"
	return c.add("Resize", map[ops.Interpolation]attributes{
		ops.Nearest:         {"mode", "nearest", coordinates, "asymmetric", "nearest_mode", "floor"},
		ops.Bilinear:        {"mode", "linear", coordinates, "half_pixel"},
		ops.BilinearAligned: {"mode", "linear", coordinates, "align_corners"},
	}[mode], c.operand(0), nil, c.constant(graph.New(scales)))
}
