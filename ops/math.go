package ops

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var (
	sqrtOp, checkedSqrtOp, rsqrtOp, expOp, expm1Op, logOp, log1pOp, erfOp, sinOp, cosOp, tanhOp *graph.Op
	floorOp, ceilOp, truncOp, roundOp, roundAwayOp                                              *graph.Op
)

// Sqrt returns the square root of x.
func Sqrt(x graph.Tensor) graph.Tensor { return sqrtOp.Apply(nil, asFloat(x)) }

// CheckedSqrt is [Sqrt], but gives NaN, and a NaN gradient, at zero as well as below it.
func CheckedSqrt(x graph.Tensor) graph.Tensor { return checkedSqrtOp.Apply(nil, asFloat(x)) }

// Rsqrt returns 1 / Sqrt(x).
func Rsqrt(x graph.Tensor) graph.Tensor { return rsqrtOp.Apply(nil, asFloat(x)) }

// Exp returns e to the power x.
func Exp(x graph.Tensor) graph.Tensor { return expOp.Apply(nil, asFloat(x)) }

// Expm1 returns Exp(x) - 1, accurately near zero.
func Expm1(x graph.Tensor) graph.Tensor { return expm1Op.Apply(nil, asFloat(x)) }

// Log returns the natural logarithm of x.
func Log(x graph.Tensor) graph.Tensor { return logOp.Apply(nil, asFloat(x)) }

// Log1p returns Log(1 + x), accurately near zero.
func Log1p(x graph.Tensor) graph.Tensor { return log1pOp.Apply(nil, asFloat(x)) }

// Erf returns the error function of x.
func Erf(x graph.Tensor) graph.Tensor { return erfOp.Apply(nil, asFloat(x)) }

// Sin returns the sine of x, in radians.
func Sin(x graph.Tensor) graph.Tensor { return sinOp.Apply(nil, asFloat(x)) }

// Cos returns the cosine of x, in radians.
func Cos(x graph.Tensor) graph.Tensor { return cosOp.Apply(nil, asFloat(x)) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x graph.Tensor) graph.Tensor { return tanhOp.Apply(nil, asFloat(x)) }

// Floor rounds x down.
func Floor(x graph.Tensor) graph.Tensor { return rounded(floorOp, x) }

// Ceil rounds x up.
func Ceil(x graph.Tensor) graph.Tensor { return rounded(ceilOp, x) }

// Trunc rounds x towards zero.
func Trunc(x graph.Tensor) graph.Tensor { return rounded(truncOp, x) }

// Round rounds x to the nearest integer, and halves to the even one.
func Round(x graph.Tensor) graph.Tensor { return rounded(roundOp, x) }

// RoundAway rounds x to the nearest integer, and halves away from zero, as math.Round does.
func RoundAway(x graph.Tensor) graph.Tensor { return rounded(roundAwayOp, x) }

// rounded applies an op that leaves integers as they are.
func rounded(op *graph.Op, x graph.Tensor) graph.Tensor {
	if x.DType().IsInteger() {
		return x
	}
	return op.Apply(nil, x)
}

func init() {
	define := func(name string, p backends.Primitive, dx func(x, y, dy graph.Tensor) graph.Tensor) *graph.Op {
		return elementwise(name, p, floats, slope(dx))
	}
	sqrtGrad := func(_, y, dy graph.Tensor) graph.Tensor { return Div(dy, Add(y, y)) }
	sqrtOp = define("Sqrt", backends.Sqrt, sqrtGrad)
	checkedSqrtOp = function("CheckedSqrt",
		func(x graph.Tensor) graph.Tensor { return Sqrt(Where(Greater(x, 0), x, math.NaN())) }, slope(sqrtGrad))
	rsqrtOp = floatFunction("Rsqrt", func(x graph.Tensor) graph.Tensor { return Div(1, Sqrt(x)) },
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Mul(Mul(Mul(dy, -0.5), y), Square(y)) }))
	expOp = define("Exp", backends.Exp, func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, y) })
	expm1Op = define("Expm1", backends.Expm1, func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, Add(y, 1)) })
	logOp = define("Log", backends.Log, func(x, _, dy graph.Tensor) graph.Tensor { return Div(dy, x) })
	log1pOp = define("Log1p", backends.Log1p, func(x, _, dy graph.Tensor) graph.Tensor { return Div(dy, Add(x, 1)) })
	erfOp = define("Erf", backends.Erf, func(x, _, dy graph.Tensor) graph.Tensor {
		return Mul(dy, Mul(2/math.SqrtPi, Exp(Neg(Square(x)))))
	})
	sinOp = define("Sin", backends.Sin, func(x, _, dy graph.Tensor) graph.Tensor { return Mul(dy, Cos(x)) })
	cosOp = define("Cos", backends.Cos, func(x, _, dy graph.Tensor) graph.Tensor { return Mul(dy, Neg(Sin(x))) })
	tanhOp = define("Tanh", backends.Tanh, func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, Sub(1, Square(y))) })
	floorOp = elementwise("Floor", backends.Floor, floats, flat)
	ceilOp = elementwise("Ceil", backends.Ceil, floats, flat)
	roundOp = elementwise("Round", backends.Round, floats, flat)
	truncOp = function("Trunc", func(x graph.Tensor) graph.Tensor { return Where(Less(x, 0), Ceil(x), Floor(x)) }, flat)
	roundAwayOp = function("RoundAway", odd(func(x graph.Tensor) graph.Tensor {
		whole := Floor(x)
		return Where(GreaterEqual(Sub(x, whole), 0.5), Add(whole, 1), whole)
	}), flat)
}
