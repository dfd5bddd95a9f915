package ops

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var reciprocalOp, floorDivOp, truncDivOp, remainderOp, fmodOp, checkedDivOp, remOp, checkDivisorOp *graph.Op

// Reciprocal returns 1 / x.
func Reciprocal(x graph.Tensor) graph.Tensor { return reciprocalOp.Apply(nil, x) }

// CheckedDiv is [Div], but gives NaN, and NaN gradients, where b is zero.
func CheckedDiv[A, B Operand](a A, b B) graph.Tensor {
	return floatBinary(checkedDivOp, operandOf(a), operandOf(b))
}

// FloorDiv returns a / b, rounded down. Integers give integers, or an error for a zero divisor.
func FloorDiv[A, B Operand](a A, b B) graph.Tensor {
	return binary(floorDivOp, operandOf(a), operandOf(b))
}

// TruncDiv is [FloorDiv], but rounds towards zero, as Go's / does.
func TruncDiv[A, B Operand](a A, b B) graph.Tensor {
	return binary(truncDivOp, operandOf(a), operandOf(b))
}

// Remainder returns what [FloorDiv] leaves over. It has the sign of b.
func Remainder[A, B Operand](a A, b B) graph.Tensor {
	return binary(remainderOp, operandOf(a), operandOf(b))
}

// Fmod returns what [TruncDiv] leaves over. It has the sign of a, as Go's % does.
func Fmod[A, B Operand](a A, b B) graph.Tensor { return binary(fmodOp, operandOf(a), operandOf(b)) }

func init() {
	reciprocalOp = function("Reciprocal", func(x graph.Tensor) graph.Tensor { return Div(1, x) }, nil)
	checkedDivOp = composite("CheckedDiv",
		func(_ []int, in []graph.Tensor) graph.Tensor {
			return Div(in[0], Where(Equal(in[1], 0), math.NaN(), in[1]))
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i == 0 {
				return CheckedDiv(dy, n.In(1))
			}
			return Mul(Neg(dy), Div(n.Out(0), n.In(1)))
		})
	checkDivisorOp = requirement("CheckDivisor", "integer division by zero")
	remOp = elementwise("Rem", backends.Rem, numeric, nil)
	fmodOp = division("Fmod", rem, remainderGrad(TruncDiv))
	remainderOp = division("Remainder", func(a, b graph.Tensor) graph.Tensor {
		r := rem(a, b)
		return Where(opposed(r, b), Add(r, b), r)
	}, remainderGrad(FloorDiv))
	truncDivOp = division("TruncDiv", func(a, b graph.Tensor) graph.Tensor { return Trunc(divOp.Apply(nil, a, b)) }, flat)
	floorDivOp = division("FloorDiv", func(a, b graph.Tensor) graph.Tensor {
		r, quotient := rem(a, b), divOp.Apply(nil, a, b)
		if a.DType().IsFloat() { // a/b may have been rounded up to an integer, as 1/0.1 is
			quotient = Where(Equal(b, 0), quotient, Round(Div(Sub(a, r), b)))
		}
		return Where(opposed(r, b), Sub(quotient, 1), quotient)
	}, flat)
}

// division registers an op that refuses to divide integers by zero.
func division(name string, f func(a, b graph.Tensor) graph.Tensor, grad gradRule) *graph.Op {
	return composite(name, func(_ []int, in []graph.Tensor) graph.Tensor {
		y := f(atLeastFloat32(in[0]), atLeastFloat32(in[1]))
		if y.DType().IsInteger() && y.Len() > 0 {
			checkDivisorOp.Apply(nil, NotEqual(in[1], 0))
		}
		return Cast(y, in[0].DType())
	}, grad)
}

func rem(a, b graph.Tensor) graph.Tensor { return remOp.Apply(nil, a, b) }

// opposed returns true where one of a and b is positive and the other negative.
func opposed(a, b graph.Tensor) graph.Tensor {
	return Or(And(Less(a, 0), Greater(b, 0)), And(Greater(a, 0), Less(b, 0)))
}

func remainderGrad(quotient func(a, b graph.Tensor) graph.Tensor) gradRule {
	return func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		if i == 0 {
			return dy
		}
		return Mul(Neg(dy), quotient(n.In(0), n.In(1)))
	}
}
