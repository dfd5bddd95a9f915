package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// Log returns the natural logarithm of x.
func Log(b *vec.Builder, x vec.Vec) vec.Vec { return withLogLimits(b, x, finiteLog(b, x)) }

// Log1p returns the natural logarithm of 1 + x, accurately even for small x.
func Log1p(b *vec.Builder, x vec.Vec) vec.Vec {
	sum := exactSum(b, b.Const(1), x) // inexact only where x is too large for that to matter
	y := b.Add(finiteLog(b, sum.hi), b.Div(sum.lo, sum.hi))
	return b.Select(isZero(b, x), x, withLogLimits(b, sum.hi, y))
}

// finiteLog is Log for positive, finite x.
func finiteLog(b *vec.Builder, x vec.Vec) vec.Vec {
	// log(1+f) = 2 atanh(s) for s = f/(2+f); and 2s = f - s f, whose first term is exact.
	e, f := reduceLog(b, x)
	s := b.Div(f, b.Add(f, b.Const(2)))
	square := b.Mul(s, s)
	rest := b.NegMulAdd(square, polynomial(b, square, logPolynomial.of(b)), f)
	return b.MulAdd(e, b.Const(math.Ln2), b.NegMulAdd(s, rest, f))
}

// preciseLog is like finiteLog, with some ten more bits.
func preciseLog(b *vec.Builder, x vec.Vec) pair {
	e, f := reduceLog(b, x)
	divisor := exactSum(b, b.Const(2), f)
	s := pair{hi: b.Div(f, divisor.hi)}
	s.lo = b.Div(b.NegMulAdd(s.hi, divisor.lo, b.NegMulAdd(s.hi, divisor.hi, f)), divisor.hi)

	square := mulPairs(b, s, s)
	tail := b.Mul(square.hi, polynomial(b, square.hi, preciseLogPolynomial.of(b)))
	series := addPairs(b, constPair(b, thirdParts), pair{tail, b.Const(0)})
	atanh := addPairs(b, s, mulPairs(b, mulPairs(b, s, square), series))
	return addPairs(b, scalePair(b, constPair(b, ln2Parts), e), scalePair(b, atanh, b.Const(2)))
}

// reduceLog writes a positive, finite x as 2ᵉ (1+f), with 1+f between √½ and √2.
func reduceLog(b *vec.Builder, x vec.Vec) (e, f vec.Vec) {
	bits, bias := mantissaBits.of(b), exponentBias.of(b)
	sqrtHalf := byWidth[int64]{
		int64(math.Float32bits(math.Sqrt2 / 2)),
		int64(math.Float64bits(math.Sqrt2 / 2)),
	}.of(b)

	isDenormal := b.Less(x, b.Const(twoTo(1-bias)))
	x = b.Select(isDenormal, b.Mul(x, b.Const(twoTo(bits))), x)
	// This addition carries into the exponent just where the mantissa reaches √2.
	x = b.AddInt(x, b.ConstInt(int64(bias)<<bits-sqrtHalf))
	mantissa := b.AddInt(b.And(x, b.ConstInt(1<<bits-1)), b.ConstInt(sqrtHalf))

	magic := roundingMagic(b)
	excess := b.Select(isDenormal, b.Const(magic+float64(bias+bits)), b.Const(magic+float64(bias)))
	return b.Sub(b.Or(b.ShiftRight(x, bits), b.Const(magic)), excess), b.Sub(mantissa, b.Const(1))
}

// withLogLimits returns y where x is positive and finite, and Log(x) elsewhere.
func withLogLimits(b *vec.Builder, x, y vec.Vec) vec.Vec {
	y = b.Select(b.Less(x, infinity(b)), y, x)
	y = b.Select(isZero(b, x), b.Const(math.Inf(-1)), y)
	return b.Select(b.Less(x, b.Const(0)), b.Const(math.NaN()), y)
}
