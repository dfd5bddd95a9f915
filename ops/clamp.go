package ops

import "github.com/tapir/tapir/graph"

var clampOp, clampMinOp, clampMaxOp *graph.Op

// Clamp returns x, raised to low and then lowered to high. As in PyTorch, its slope on a bound
// that is a number is 0, and a bound that is a tensor shares the gradient there.
func Clamp[L, H Operand](x graph.Tensor, low L, high H) graph.Tensor {
	v, l, h := operandOf(x), operandOf(low), operandOf(high)
	d := resultType(joint(v, l), h)
	return clampOp.Apply([]int{l.weight, h.weight}, v.as(d), l.within("Clamp", d), h.within("Clamp", d))
}

// ClampMin is [Clamp] with no upper bound.
func ClampMin[L Operand](x graph.Tensor, low L) graph.Tensor {
	return bounded(clampMinOp, x, operandOf(low))
}

// ClampMax is [Clamp] with no lower bound.
func ClampMax[H Operand](x graph.Tensor, high H) graph.Tensor {
	return bounded(clampMaxOp, x, operandOf(high))
}

func bounded(op *graph.Op, x graph.Tensor, bound operand) graph.Tensor {
	d := resultType(operandOf(x), bound)
	return op.Apply([]int{bound.weight}, Cast(x, d), bound.within(op.Def().Name, d))
}

// The attributes are the weights of the bounds, which tell numbers from tensors.
func init() {
	clampOp = composite("Clamp", func(weights []int, in []graph.Tensor) graph.Tensor {
		return clampMaxOp.Apply(weights[1:], clampMinOp.Apply(weights[:1], in[0], in[1]), in[2])
	}, nil)
	oneSided := func(name string, limit, inside func(x, bound graph.Tensor) graph.Tensor) *graph.Op {
		return composite(name,
			func(_ []int, in []graph.Tensor) graph.Tensor { return limit(in[0], in[1]) },
			func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
				if n.Attr()[0] > 0 {
					return unlessBeaten(inside(n.In(1-i), n.In(i)), n, dy)
				}
				return Where(inside(n.In(0), n.In(1)), dy, 0)
			})
	}
	clampMinOp = oneSided("ClampMin", Maximum, Greater)
	clampMaxOp = oneSided("ClampMax", Minimum, Less)
}
