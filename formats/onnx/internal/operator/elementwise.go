package operator

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

var unary = map[string]func(tensor) tensor{
	"Abs": ops.Abs, "Acos": ops.Acos, "Acosh": ops.Acosh, "Asin": ops.Asin, "Asinh": ops.Asinh, "Atan": ops.Atan,
	"Atanh": ops.Atanh, "Ceil": ops.Ceil, "Cos": ops.Cos, "Cosh": ops.Cosh, "Erf": ops.Erf, "Exp": ops.Exp,
	"Floor": ops.Floor, "HardSwish": ops.HardSwish, "IsNaN": ops.IsNaN, "Log": ops.Log, "Mish": ops.Mish, "Neg": ops.Neg,
	"Not": ops.Not, "Reciprocal": ops.Reciprocal, "Relu": ops.ReLU, "Round": ops.Round, "Sigmoid": ops.Sigmoid,
	"Sign": ops.Sign, "Sin": ops.Sin, "Sinh": ops.Sinh, "Softplus": ops.Softplus, "Softsign": ops.Softsign,
	"Sqrt": ops.Sqrt, "Tan": ops.Tan, "Tanh": ops.Tanh,
	"Identity": func(x tensor) tensor { return x },
}

func init() {
	for name, f := range unary {
		define(name, func(n *Node) tensor { return f(n.in(0)) })
	}
	for name, f := range map[string]func(a, b tensor) tensor{
		"Add": ops.Add[tensor, tensor], "Sub": ops.Sub[tensor, tensor], "Mul": ops.Mul[tensor, tensor], "Div": divide, "Pow": power,
		"And": ops.And, "Or": ops.Or, "Xor": ops.Xor, "Equal": ops.Equal[tensor, tensor],
		"Less": ops.Less[tensor, tensor], "LessOrEqual": ops.LessEqual[tensor, tensor],
		"Greater": ops.Greater[tensor, tensor], "GreaterOrEqual": ops.GreaterEqual[tensor, tensor],
	} {
		define(name, func(n *Node) tensor {
			a, b := n.in(0), n.in(1)
			if n.flag("broadcast") && n.has("axis") { // before opset 7
				b = along(b, n.axis(0), a.Rank())
			}
			return f(a, b)
		})
	}
	define("Max", func(n *Node) tensor { return fold(n.all(), ops.Maximum) })
	define("Min", func(n *Node) tensor { return fold(n.all(), ops.Minimum) })
	define("Sum", func(n *Node) tensor { return fold(n.all(), ops.Add) })
	define("Mean", func(n *Node) tensor { return ops.Div(fold(n.all(), ops.Add), len(n.In)) })
	define("Mod", func(n *Node) tensor {
		if n.flag("fmod") {
			return ops.Fmod(n.in(0), n.in(1))
		}
		return ops.Remainder(n.in(0), n.in(1))
	})
	define("Where", func(n *Node) tensor { return ops.Where(n.in(0), n.in(1), n.in(2)) })
	define("Cast", func(n *Node) tensor { return ops.Cast(ops.Cast(n.in(0), n.dtype("to")), n.dtype("to").Wide()) })
	define("CastLike", func(n *Node) tensor { return ops.Cast(n.in(0), n.in(1).DType()) })
	define("IsInf", func(n *Node) tensor {
		is := func(attribute string, sign int) tensor {
			return ops.And(ops.Equal(n.in(0), math.Inf(sign)), graph.Scalar(n.int(attribute, 1) != 0))
		}
		return ops.Or(is("detect_negative", -1), is("detect_positive", 1))
	})
	define("Clip", clip)
	defineMany("Dropout", func(n *Node) []tensor {
		training := n.given(2) && n.integer(2) != 0 && (!n.given(1) || n.scalar(1).Item() != 0)
		require(!training, "training_mode is not supported")
		mask := ops.OnesLike(n.in(0))
		if n.Opset >= 10 {
			mask = ops.Cast(mask, graph.Bool)
		}
		return []tensor{n.in(0), mask}
	}, 1, 2)
	defineActivations()
}

func defineActivations() {
	define("Elu", func(n *Node) tensor { return ops.ELU(n.in(0), n.float("alpha", 1)) })
	define("LeakyRelu", func(n *Node) tensor { return ops.LeakyReLU(n.in(0), n.float("alpha", 0.01)) })
	define("Celu", func(n *Node) tensor {
		x, alpha := n.in(0), n.float("alpha", 1)
		return ops.Where(ops.Greater(x, 0), x, ops.Mul(ops.Expm1(ops.Div(ops.Minimum(x, 0), alpha)), alpha))
	})
	define("Selu", func(n *Node) tensor {
		return ops.Mul(ops.ELU(n.in(0), n.float("alpha", 1.6732632423543772)), n.float("gamma", 1.0507009873554805))
	})
	define("Gelu", func(n *Node) tensor {
		if n.choice("approximate", "none", "tanh") == "tanh" {
			return ops.GELUTanh(n.in(0))
		}
		return ops.GELU(n.in(0))
	})
	define("HardSigmoid", func(n *Node) tensor {
		return ops.Clamp(ops.Add(ops.Mul(n.in(0), n.float("alpha", 0.2)), n.float("beta", 0.5)), 0, 1)
	})
	define("Swish", func(n *Node) tensor { return ops.Mul(n.in(0), ops.Sigmoid(ops.Mul(n.in(0), n.float("alpha", 1)))) })
	define("ThresholdedRelu", func(n *Node) tensor { return ops.Where(ops.Greater(n.in(0), n.float("alpha", 1)), n.in(0), 0) })
	define("Shrink", func(n *Node) tensor {
		x, bias, edge := n.in(0), n.float("bias", 0), n.float("lambd", 0.5)
		above := ops.Where(ops.Greater(x, edge), ops.Sub(x, bias), 0)
		return ops.Cast(ops.Where(ops.Less(x, -edge), ops.Add(x, bias), above), x.DType())
	})
	define("PRelu", func(n *Node) tensor {
		x, slope := n.in(0), n.in(1)
		if n.Opset < 7 && slope.Rank() == 1 && x.Rank() > 1 {
			slope = along(slope, 1, x.Rank())
		}
		return ops.Where(ops.Greater(x, 0), x, ops.Mul(x, slope))
	})
}

func fold(xs []tensor, f func(a, b tensor) tensor) tensor {
	y := xs[0]
	for _, x := range xs[1:] {
		y = f(y, x)
	}
	return y
}

func divide(a, b tensor) tensor {
	if a.DType().IsInteger() {
		return ops.TruncDiv(a, b)
	}
	return ops.Div(a, b)
}

// power has the type of its base, whatever that of its exponent.
func power(x, exponent tensor) tensor {
	if x.DType().IsFloat() && known(exponent) && exponent.Len() == 1 && exponent.Rank() <= x.Rank() {
		return ops.Pow(x, exponent.Item())
	}
	return ops.Cast(ops.Pow(x, exponent), x.DType())
}

func clip(n *Node) tensor {
	x := n.in(0)
	if n.Opset < 11 {
		return ops.Clamp(x, n.float("min", -math.MaxFloat32), n.float("max", math.MaxFloat32))
	}
	if n.given(1) {
		x = ops.ClampMin(x, n.scalar(1))
	}
	if n.given(2) {
		x = ops.ClampMax(x, n.scalar(2))
	}
	return x
}
