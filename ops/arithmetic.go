package ops

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var addOp, subOp, mulOp, divOp, powOp, squareOp, cubeOp, maximumOp, minimumOp, negOp, absOp, signOp *graph.Op

// Add returns a + b.
func Add[A, B Operand](a A, b B) graph.Tensor { return binary(addOp, operandOf(a), operandOf(b)) }

// Sub returns a - b.
func Sub[A, B Operand](a A, b B) graph.Tensor { return binary(subOp, operandOf(a), operandOf(b)) }

// Mul returns a × b, element by element.
func Mul[A, B Operand](a A, b B) graph.Tensor {
	x, y := operandOf(a), operandOf(b)
	return scaling(mulOp, resultType(x, y), x, y)
}

// Div returns a / b. Integers give floats.
func Div[A, B Operand](a A, b B) graph.Tensor {
	x, y := operandOf(a), operandOf(b)
	return scaling(divOp, floating(resultType(x, y)), x, y)
}

// scaling applies op for a result of type d. It never rounds a number to 16 bits, where a factor
// such as 65536 would be infinite.
func scaling(op *graph.Op, d graph.DType, a, b operand) graph.Tensor {
	if d != d.Wide() && min(a.weight, b.weight) == 0 {
		return Cast(op.Apply(nil, a.as(graph.Float32), b.as(graph.Float32)), d)
	}
	return op.Apply(nil, a.as(d), b.as(d))
}

// Pow returns a to the power b.
func Pow[A, B Operand](a A, b B) graph.Tensor {
	base, exponent := operandOf(a), operandOf(b)
	if d := resultType(base, exponent); exponent.weight == 0 && d.IsFloat() {
		switch x := base.as(d); graph.Float64.Convert(exponent.number, exponent.dtype).Float() {
		case 1:
			return x
		case 2:
			return Square(x)
		case 0.5:
			return Sqrt(x)
		case -1:
			return Reciprocal(x)
		case -0.5:
			return Rsqrt(x)
		case 3:
			return cubeOp.Apply(nil, x)
		}
	} else if exponent.weight == 0 && exponent.dtype == graph.Int64 && int64(exponent.number) < 0 {
		graph.Fail("Pow", []graph.Tensor{base.tensor}, "an integer has no negative powers: Cast it to a float")
	}
	return binary(powOp, base, exponent)
}

// Square returns x × x.
func Square(x graph.Tensor) graph.Tensor { return squareOp.Apply(nil, x) }

// Maximum returns the larger of a and b, or NaN if either is. Equal ones share the gradient.
func Maximum[A, B Operand](a A, b B) graph.Tensor {
	return binary(maximumOp, operandOf(a), operandOf(b))
}

// Minimum returns the smaller of a and b, or NaN if either is. Equal ones share the gradient.
func Minimum[A, B Operand](a A, b B) graph.Tensor {
	return binary(minimumOp, operandOf(a), operandOf(b))
}

// Neg returns -x.
func Neg(x graph.Tensor) graph.Tensor { return negOp.Apply(nil, x) }

// Abs returns the magnitude of x. Its slope at zero is 0.
func Abs(x graph.Tensor) graph.Tensor { return absOp.Apply(nil, x) }

// Sign returns 1 where x is positive, -1 where it is negative, and 0 elsewhere.
func Sign(x graph.Tensor) graph.Tensor { return signOp.Apply(nil, x) }

func init() {
	addOp = elementwise("Add", backends.Add, anyType, func(_ graph.Node, _ int, dy graph.Tensor) graph.Tensor { return dy })
	subOp = elementwise("Sub", backends.Sub, numeric, func(_ graph.Node, i int, dy graph.Tensor) graph.Tensor {
		if i == 0 {
			return dy
		}
		return Neg(dy)
	})
	mulOp = elementwise("Mul", backends.Mul, anyType, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		return Mul(dy, n.In(1-i))
	})
	divOp = elementwise("Div", backends.Div, numeric, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		if i == 0 {
			return Div(dy, n.In(1))
		}
		return Mul(Neg(dy), Div(n.Out(0), n.In(1)))
	})
	powOp = elementwise("Pow", backends.Pow, numeric, powGrad)
	squareOp = function("Square", func(x graph.Tensor) graph.Tensor {
		if x.DType() == graph.Bool {
			return counting(x)
		}
		return Mul(x, x)
	}, slope(func(x, _, dy graph.Tensor) graph.Tensor {
		half := Mul(dy, x)
		return Add(half, half)
	}))
	cubeOp = sloped("Cube",
		func(x graph.Tensor) graph.Tensor { return Mul(Square(x), x) },
		func(x graph.Tensor) graph.Tensor { return Mul(3, Square(x)) })
	maximumOp = elementwise("Maximum", backends.Max, anyType, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		return unlessBeaten(Less(n.In(i), n.In(1-i)), n, dy)
	})
	minimumOp = elementwise("Minimum", backends.Min, anyType, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		return unlessBeaten(Greater(n.In(i), n.In(1-i)), n, dy)
	})
	negOp = elementwise("Neg", backends.Neg, numeric, slope(func(_, _, dy graph.Tensor) graph.Tensor { return Neg(dy) }))
	absOp = elementwise("Abs", backends.Abs, numeric, slope(func(x, _, dy graph.Tensor) graph.Tensor { return Mul(dy, Sign(x)) }))
	signOp = function("Sign", func(x graph.Tensor) graph.Tensor {
		return Cast(Where(Greater(x, 0), number(1, x), Where(Less(x, 0), -1, number(0, x))), x.DType())
	}, flat)
}

// flat is the rule of a step function.
func flat(_ graph.Node, _ int, dy graph.Tensor) graph.Tensor { return ZerosLike(dy) }

// powGrad takes the limits where the plain formulas would give zero times infinity.
func powGrad(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
	a, b := n.In(0), n.In(1)
	if i == 0 {
		constant := And(Equal(b, 0), Not(IsFinite(Reciprocal(a))))
		return Mul(dy, Mul(b, Pow(Where(constant, 1, a), Sub(b, 1))))
	}
	return Mul(dy, Mul(n.Out(0), Log(Where(And(Equal(a, 0), GreaterEqual(b, 0)), 1, a))))
}

// unlessBeaten returns the gradient for one operand of Maximum or Minimum.
func unlessBeaten(beaten graph.Tensor, n graph.Node, dy graph.Tensor) graph.Tensor {
	return Where(beaten, 0, Where(Equal(n.In(0), n.In(1)), Mul(dy, 0.5), dy))
}
