package ops

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var (
	equalOp, notEqualOp, lessOp, lessEqualOp, greaterOp, greaterEqualOp *graph.Op
	notOp, andOp, orOp, xorOp, whereOp, isNaNOp, isInfOp, isFiniteOp    *graph.Op
)

// Equal returns a == b, as bools.
func Equal[A, B Operand](a A, b B) graph.Tensor { return binary(equalOp, operandOf(a), operandOf(b)) }

// NotEqual returns a != b, as bools.
func NotEqual[A, B Operand](a A, b B) graph.Tensor {
	return binary(notEqualOp, operandOf(a), operandOf(b))
}

// Less returns a < b, as bools.
func Less[A, B Operand](a A, b B) graph.Tensor { return binary(lessOp, operandOf(a), operandOf(b)) }

// LessEqual returns a <= b, as bools.
func LessEqual[A, B Operand](a A, b B) graph.Tensor {
	return binary(lessEqualOp, operandOf(a), operandOf(b))
}

// Greater returns a > b, as bools.
func Greater[A, B Operand](a A, b B) graph.Tensor {
	return binary(greaterOp, operandOf(a), operandOf(b))
}

// GreaterEqual returns a >= b, as bools.
func GreaterEqual[A, B Operand](a A, b B) graph.Tensor {
	return binary(greaterEqualOp, operandOf(a), operandOf(b))
}

// IsNaN returns true where x is NaN.
func IsNaN(x graph.Tensor) graph.Tensor { return isNaNOp.Apply(nil, x) }

// IsInf returns true where x is infinite, of either sign.
func IsInf(x graph.Tensor) graph.Tensor { return isInfOp.Apply(nil, asFloat(x)) }

// IsFinite returns true where x is neither infinite nor NaN.
func IsFinite(x graph.Tensor) graph.Tensor { return isFiniteOp.Apply(nil, asFloat(x)) }

// Not returns true where x is false or zero.
func Not(x graph.Tensor) graph.Tensor { return notOp.Apply(nil, Cast(x, graph.Bool)) }

// And returns true where neither a nor b is false or zero.
func And(a, b graph.Tensor) graph.Tensor {
	return andOp.Apply(nil, Cast(a, graph.Bool), Cast(b, graph.Bool))
}

// Or returns false where both a and b are false or zero.
func Or(a, b graph.Tensor) graph.Tensor {
	return orOp.Apply(nil, Cast(a, graph.Bool), Cast(b, graph.Bool))
}

// Xor returns true where just one of a and b is false or zero.
func Xor(a, b graph.Tensor) graph.Tensor {
	return xorOp.Apply(nil, Cast(a, graph.Bool), Cast(b, graph.Bool))
}

// Where returns a where the bool tensor condition is true, and b where it is false.
func Where[A, B Operand](condition graph.Tensor, a A, b B) graph.Tensor {
	x, y := operandOf(a), operandOf(b)
	d := resultType(x, y)
	return whereOp.Apply(nil, condition, x.as(d), y.as(d))
}

func init() {
	comparison := func(name string, p backends.Primitive) *graph.Op {
		return primitive(name, p, func(attr []int, in []graph.Type) (graph.Type, error) {
			t, err := domain(anyType).broadcasting(attr, in)
			return graph.Type{DType: graph.Bool, Shape: t.Shape}, err
		}, nil)
	}
	equalOp = comparison("Equal", backends.Equal)
	lessOp = comparison("Less", backends.Less)
	lessEqualOp = comparison("LessEqual", backends.LessEqual)
	greaterOp = operator("Greater", func(a, b graph.Tensor) graph.Tensor { return Less(b, a) })
	greaterEqualOp = operator("GreaterEqual", func(a, b graph.Tensor) graph.Tensor { return LessEqual(b, a) })
	notEqualOp = operator("NotEqual", func(a, b graph.Tensor) graph.Tensor { return Not(Equal(a, b)) })
	xorOp = operator("Xor", NotEqual)
	isNaNOp = function("IsNaN", func(x graph.Tensor) graph.Tensor { return NotEqual(x, x) }, nil)
	isInfOp = function("IsInf", func(x graph.Tensor) graph.Tensor { return Equal(Abs(x), math.Inf(1)) }, nil)
	isFiniteOp = function("IsFinite", func(x graph.Tensor) graph.Tensor { return Less(Abs(x), math.Inf(1)) }, nil)
	notOp = elementwise("Not", backends.Not, bools, nil)
	andOp = elementwise("And", backends.And, bools, nil)
	orOp = elementwise("Or", backends.Or, bools, nil)
	whereOp = primitive("Where", backends.Where,
		func(_ []int, in []graph.Type) (graph.Type, error) {
			if in[0].DType != graph.Bool {
				return graph.Type{}, fmt.Errorf("the condition is %v, not bool", in[0].DType)
			}
			shape, err := broadcast(in...)
			return graph.Type{DType: in[1].DType, Shape: shape}, err
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i == 1 {
				return Where(n.In(0), dy, 0)
			}
			return Where(n.In(0), 0, dy)
		})
}
