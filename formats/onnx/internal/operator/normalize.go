package operator

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	defineMany("BatchNormalization", batchNorm)
	defineMany("LayerNormalization", layerNorm)
	define("RMSNormalization", func(n *Node) tensor {
		x := n.in(0)
		return ops.Mul(ops.RMSNorm(x, x.Shape()[n.axis(-1):], tensor{}, n.epsilon()), n.in(1))
	})
	define("InstanceNormalization", func(n *Node) tensor {
		return ops.GroupNorm(n.in(0), n.ranked(0, 2).Dim(1), n.in(1), n.in(2), n.epsilon())
	})
	define("GroupNormalization", func(n *Node) tensor {
		x, groups := n.ranked(0, 2), n.count("num_groups", 0)
		perChannel := func(v tensor) tensor {
			if n.Opset >= 21 {
				return v
			}
			return ops.Flatten(ops.Expand(ops.Unsqueeze(v, 1), groups, x.Dim(1)/groups), 0)
		}
		return ops.GroupNorm(x, groups, perChannel(n.in(1)), perChannel(n.in(2)), n.epsilon())
	})
	define("MeanVarianceNormalization", func(n *Node) tensor {
		x, axes := n.in(0), []int{0, 2, 3}
		if n.has("axes") {
			axes = n.ints("axes")
		}
		return ops.Div(ops.Sub(x, ops.MeanKeep(x, axes...)), ops.Add(ops.Sqrt(ops.BiasedVarKeep(x, axes...)), 1e-9))
	})
	define("LpNormalization", func(n *Node) tensor {
		norm := ops.NormKeep(n.in(0), float64(n.count("p", 2)), n.axis(-1))
		return ops.Div(n.in(0), ops.Where(ops.Equal(norm, 0), 1, norm))
	})
	define("LRN", func(n *Node) tensor {
		x, size := n.ranked(0, 2), n.count("size", 0)
		squares := ops.Reshape(ops.Square(x), x.Dim(0), 1, x.Dim(1), product(x.Shape()[2:]))
		means := ops.AvgPool(ops.Pad(squares, 0, 0, (size-1)/2, size/2), size, ops.Kernel(size, 1), ops.Stride(1))
		base := ops.Add(ops.Mul(ops.Reshape(means, x.Shape()...), n.float("alpha", 1e-4)), n.float("bias", 1))
		return ops.Mul(x, ops.Pow(base, -n.float("beta", 0.75)))
	})
}

func (n *Node) epsilon() float64 { return n.float("epsilon", 1e-5) }

// batchNorm uses the stored statistics unless the node asks for training.
func batchNorm(n *Node) []tensor {
	x, mean, variance := n.ranked(0, 2), n.in(3), n.in(4)
	var moved []tensor
	if n.flag("training_mode") {
		axes, momentum := append([]int{0}, span(2, x.Rank())...), n.float("momentum", 0.9)
		move := func(from, to tensor) tensor { return ops.Add(ops.Mul(from, momentum), ops.Mul(to, 1-momentum)) }
		mean, variance = ops.Mean(x, axes...), ops.BiasedVar(x, axes...)
		moved = []tensor{move(n.in(3), mean), move(n.in(4), variance)}
	}
	eps := graph.ScalarOf(variance.DType(), backends.FloatScalar(n.epsilon()))
	return append([]tensor{givenNormOp.Apply(nil, x, eps, n.in(1), n.in(2), mean, variance)}, moved...)
}

// givenNormOp has the operands of a BatchNorm. It is one op so that an export keeps it, and with it what is a statistic.
// All but one product and one sum for each element are done once for each channel.
var givenNormOp = graph.Register(graph.OpDef{
	Name: "onnx.BatchNorm",
	Expand: func(_ []int, in []tensor) []tensor {
		x, eps, weight, bias, mean, variance := in[0], in[1], in[2], in[3], in[4], in[5]
		scale := ops.Mul(weight, ops.Rsqrt(ops.Add(variance, eps)))
		shift := ops.Sub(bias, ops.Mul(mean, scale))
		return []tensor{ops.Add(ops.Mul(x, along(scale, 1, x.Rank())), along(shift, 1, x.Rank()))}
	},
})

func layerNorm(n *Node) []tensor {
	x, weight, bias, axis := n.in(0), n.in(1), n.optional(2), n.axis(-1)
	shape, axes := x.Shape()[axis:], span(axis, x.Rank())
	var y tensor
	if slices.Equal(weight.Shape(), shape) && (!bias.Defined() || bias.SameShape(weight)) {
		y = ops.LayerNorm(x, shape, weight, bias, n.epsilon())
	} else {
		y = addOptional(ops.Mul(ops.LayerNorm(x, shape, tensor{}, tensor{}, n.epsilon()), weight), bias)
	}
	if n.Outputs == 1 {
		return []tensor{y}
	}
	return []tensor{y, ops.MeanKeep(x, axes...), ops.Rsqrt(ops.Add(ops.BiasedVarKeep(x, axes...), n.epsilon()))}
}
