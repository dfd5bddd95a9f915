package reference

import (
	"math"

	"github.com/tapir/tapir/backends"
)

type scalar = backends.Scalar

// Elementwise returns the function that an elementwise primitive applies to each element, given
// the types of its last operand and of its result. Arguments beyond its operands are ignored.
func Elementwise(op backends.Primitive, operand, result backends.DType) func(a, b, c backends.Scalar) backends.Scalar {
	switch {
	case op == backends.Cast:
		return func(a, _, _ scalar) scalar { return result.Convert(a, operand) }
	case op == backends.Where:
		return func(condition, a, b scalar) scalar {
			if condition != 0 {
				return a
			}
			return b
		}
	case operand.IsFloat():
		if holds := comparison[float64](op); holds != nil {
			return func(a, b, _ scalar) scalar { return backends.BoolScalar(holds(a.Float(), b.Float())) }
		}
		if f, ok := floatFunctions[op]; ok {
			return func(a, _, _ scalar) scalar { return result.Round(backends.FloatScalar(f(a.Float()))) }
		}
		f := floatArithmetic(op)
		return func(a, b, _ scalar) scalar { return result.Round(backends.FloatScalar(f(a.Float(), b.Float()))) }
	case operand.IsUnsigned():
		return integer[uint64](op, result)
	}
	return integer[int64](op, result)
}

var floatFunctions = map[backends.Primitive]func(float64) float64{
	backends.Abs: math.Abs, backends.Sqrt: math.Sqrt,
	backends.Floor: math.Floor, backends.Ceil: math.Ceil, backends.Round: math.RoundToEven,
	backends.Exp: math.Exp, backends.Expm1: math.Expm1, backends.Log: math.Log, backends.Log1p: math.Log1p,
	backends.Tanh: math.Tanh, backends.Erf: math.Erf, backends.Sin: math.Sin, backends.Cos: math.Cos,
}

func floatArithmetic(op backends.Primitive) func(a, b float64) float64 {
	switch op {
	case backends.Div:
		return func(a, b float64) float64 { return a / b }
	case backends.Rem:
		return math.Mod
	case backends.Pow:
		return math.Pow
	case backends.Atan2:
		return math.Atan2
	}
	return arithmetic[float64](op)
}

func integer[T int64 | uint64](op backends.Primitive, result backends.DType) func(a, b, c scalar) scalar {
	if holds := comparison[T](op); holds != nil {
		return func(a, b, _ scalar) scalar { return backends.BoolScalar(holds(T(a), T(b))) }
	}
	f := integerArithmetic[T](op)
	return func(a, b, _ scalar) scalar { return result.Convert(scalar(f(T(a), T(b))), backends.Int64) }
}

func integerArithmetic[T int64 | uint64](op backends.Primitive) func(a, b T) T {
	switch op {
	case backends.Abs:
		return func(a, _ T) T {
			if a < 0 {
				return -a
			}
			return a
		}
	case backends.Not:
		return func(a, _ T) T { return a ^ 1 }
	case backends.And:
		return func(a, b T) T { return a & b }
	case backends.Or:
		return func(a, b T) T { return a | b }
	case backends.Div, backends.Rem:
		return func(a, b T) T {
			switch {
			case b == 0:
				return 0
			case op == backends.Div:
				return a / b
			}
			return a % b
		}
	case backends.Pow:
		return power[T]
	}
	return arithmetic[T](op)
}

// power raises by squaring. A negative exponent gives the truncated reciprocal.
func power[T int64 | uint64](base, exponent T) T {
	if exponent < 0 && base != 1 && base+1 != 0 {
		return 0
	}
	result := T(1)
	for bits := uint64(exponent); bits != 0; bits >>= 1 {
		if bits&1 != 0 {
			result *= base
		}
		base *= base
	}
	return result
}

func arithmetic[T int64 | uint64 | float64](op backends.Primitive) func(a, b T) T {
	switch op {
	case backends.Neg:
		return func(a, _ T) T { return -a }
	case backends.Add:
		return func(a, b T) T { return a + b }
	case backends.Sub:
		return func(a, b T) T { return a - b }
	case backends.Mul:
		return func(a, b T) T { return a * b }
	case backends.Max:
		return func(a, b T) T { return max(a, b) }
	case backends.Min:
		return func(a, b T) T { return min(a, b) }
	}
	return nil
}

func comparison[T int64 | uint64 | float64](op backends.Primitive) func(a, b T) bool {
	switch op {
	case backends.Equal:
		return func(a, b T) bool { return a == b }
	case backends.Less:
		return func(a, b T) bool { return a < b }
	case backends.LessEqual:
		return func(a, b T) bool { return a <= b }
	}
	return nil
}
