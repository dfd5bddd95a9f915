package ops

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var tanOp, asinOp, acosOp, atanOp, atan2Op, sinhOp, coshOp, asinhOp, acoshOp, atanhOp *graph.Op

// Tan returns the tangent of x, in radians.
func Tan(x graph.Tensor) graph.Tensor { return tanOp.Apply(nil, asFloat(x)) }

// Asin returns the arcsine of x, in [-π/2, π/2].
func Asin(x graph.Tensor) graph.Tensor { return asinOp.Apply(nil, asFloat(x)) }

// Acos returns the arccosine of x, in [0, π].
func Acos(x graph.Tensor) graph.Tensor { return acosOp.Apply(nil, asFloat(x)) }

// Atan returns the arctangent of x, in [-π/2, π/2].
func Atan(x graph.Tensor) graph.Tensor { return atanOp.Apply(nil, asFloat(x)) }

// Atan2 returns the angle of the point (x, y), in [-π, π]. Its gradient at the origin is 0.
func Atan2[Y, X Operand](y Y, x X) graph.Tensor {
	return floatBinary(atan2Op, operandOf(y), operandOf(x))
}

// Sinh returns the hyperbolic sine of x.
func Sinh(x graph.Tensor) graph.Tensor { return sinhOp.Apply(nil, asFloat(x)) }

// Cosh returns the hyperbolic cosine of x.
func Cosh(x graph.Tensor) graph.Tensor { return coshOp.Apply(nil, asFloat(x)) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x graph.Tensor) graph.Tensor { return asinhOp.Apply(nil, asFloat(x)) }

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x graph.Tensor) graph.Tensor { return acoshOp.Apply(nil, asFloat(x)) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x graph.Tensor) graph.Tensor { return atanhOp.Apply(nil, asFloat(x)) }

const (
	// Above this, Exp(x) nears the largest float32 before half of it does, so it is taken as the
	// square of Exp(x/2); and that is too large for adding 1 to change a float64.
	largeExponent = 80
	// Above this, x² ± 1 is x² even in float64.
	largeRoot = 1 << 28
)

func init() {
	tanOp = floatFunction("Tan", func(x graph.Tensor) graph.Tensor { return Div(Sin(x), Cos(x)) },
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, Add(1, Square(y))) }))
	asinOp = sloped("Asin",
		func(x graph.Tensor) graph.Tensor { return Atan2(x, Sqrt(oneLessSquare(x))) },
		func(x graph.Tensor) graph.Tensor { return Rsqrt(oneLessSquare(x)) })
	acosOp = sloped("Acos",
		func(x graph.Tensor) graph.Tensor { return Atan2(Sqrt(oneLessSquare(x)), x) },
		func(x graph.Tensor) graph.Tensor { return Neg(Rsqrt(oneLessSquare(x))) })
	atanOp = sloped("Atan",
		func(x graph.Tensor) graph.Tensor { return Atan2(x, 1) },
		func(x graph.Tensor) graph.Tensor { return Reciprocal(Add(1, Square(x))) })
	atan2Op = elementwise("Atan2", backends.Atan2, floats, func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
		y, x := atLeastFloat32(n.In(0)), atLeastFloat32(n.In(1))
		square := Add(Square(x), Square(y))
		if i == 1 {
			x = Neg(y)
		}
		return Mul(dy, Div(x, Where(Equal(square, 0), 1, square)))
	})
	sinhOp = sloped("Sinh", odd(sinh), Cosh)
	coshOp = sloped("Cosh", cosh, Sinh)
	asinhOp = sloped("Asinh", odd(asinh), func(x graph.Tensor) graph.Tensor {
		return Reciprocal(Where(Greater(Abs(x), largeRoot), Abs(x), Sqrt(Add(1, Square(x)))))
	})
	acoshOp = sloped("Acosh", acosh, func(x graph.Tensor) graph.Tensor { return Reciprocal(Mul(Sqrt(Sub(x, 1)), Sqrt(Add(x, 1)))) })
	atanhOp = sloped("Atanh",
		odd(func(x graph.Tensor) graph.Tensor { return Mul(0.5, Log1p(Div(Add(x, x), Sub(1, x)))) }),
		func(x graph.Tensor) graph.Tensor { return Reciprocal(oneLessSquare(x)) })
}

// oneLessSquare returns 1 - x², accurately near ±1.
func oneLessSquare(x graph.Tensor) graph.Tensor { return Mul(Sub(1, x), Add(1, x)) }

// odd extends f from the positive numbers to an odd function.
func odd(f func(graph.Tensor) graph.Tensor) func(graph.Tensor) graph.Tensor {
	return func(x graph.Tensor) graph.Tensor {
		y := f(Abs(x))
		return Where(Greater(x, 0), y, Where(Less(x, 0), Neg(y), x))
	}
}

func sinh(x graph.Tensor) graph.Tensor {
	large := Greater(x, largeExponent)
	e := Expm1(Where(large, Mul(x, 0.5), x))
	return Where(large, Mul(Mul(e, 0.5), e), Mul(0.5, Add(e, Div(e, Add(e, 1)))))
}

func cosh(x graph.Tensor) graph.Tensor {
	x = Abs(x)
	large := Greater(x, largeExponent)
	e := Exp(Where(large, Mul(x, 0.5), x))
	half := Mul(e, 0.5)
	return Where(large, Mul(half, e), Add(half, Div(0.5, e)))
}

func asinh(x graph.Tensor) graph.Tensor {
	square := Square(x)
	return inverseHyperbolic(x, Add(x, Div(square, Add(1, Sqrt(Add(1, square))))))
}

func acosh(x graph.Tensor) graph.Tensor {
	above := Where(Less(x, 1), math.NaN(), Sub(x, 1))
	return inverseHyperbolic(x, Add(above, Sqrt(Mul(above, Add(x, 1)))))
}

// inverseHyperbolic returns Log1p(v), where 1+v tends to 2x and may have overflowed on the way.
func inverseHyperbolic(x, v graph.Tensor) graph.Tensor {
	large := Greater(x, largeRoot)
	y := Log1p(Where(large, Sub(x, 1), v))
	return Where(large, Add(y, math.Ln2), y)
}
