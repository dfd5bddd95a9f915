package ops

import "github.com/tapir/tapir/graph"

var clampOp, clampMinOp, clampMaxOp *graph.Op

// Clamp returns x, raised to low and then lowered to high. Its slope on a bound is 0.
func Clamp[L, H Operand](x graph.Tensor, low L, high H) graph.Tensor {
	v, l, h := operandOf(x), operandOf(low), operandOf(high)
	d := resultType(joint(v, l), h)
	return clampOp.Apply(nil, v.as(d), l.as(d), h.as(d))
}

// ClampMin is [Clamp] with no upper bound.
func ClampMin[L Operand](x graph.Tensor, low L) graph.Tensor {
	return binary(clampMinOp, operandOf(x), operandOf(low))
}

// ClampMax is [Clamp] with no lower bound.
func ClampMax[H Operand](x graph.Tensor, high H) graph.Tensor {
	return binary(clampMaxOp, operandOf(x), operandOf(high))
}

func init() {
	clampOp = composite("Clamp", func(_ []int, in []graph.Tensor) graph.Tensor {
		return ClampMax(ClampMin(in[0], in[1]), in[2])
	}, nil)
	bound := func(name string, limit, inside func(x, bound graph.Tensor) graph.Tensor) *graph.Op {
		return composite(name,
			func(_ []int, in []graph.Tensor) graph.Tensor { return limit(in[0], in[1]) },
			func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
				if i == 0 {
					return Where(inside(n.In(0), n.In(1)), dy, 0)
				}
				return Where(inside(n.In(0), n.In(1)), 0, dy)
			})
	}
	clampMinOp = bound("ClampMin", Maximum, Greater)
	clampMaxOp = bound("ClampMax", Minimum, Less)
}
