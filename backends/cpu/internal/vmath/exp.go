package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

var (
	expUnderflow = byWidth[float64]{-105, -746} // eˣ rounds to zero from here down
	expOverflow  = byWidth[float64]{89, 710}    // and to infinity from here up
	tanhIsOne    = byWidth[float64]{10, 20}     // from here up
	erfIsOne     = byWidth[float64]{4, 6}
)

// Exp returns eˣ.
func Exp(b *vec.Builder, x vec.Vec) vec.Vec {
	n, r := reduceExp(b, x)
	return expReduced(b, n, r)
}

// reduceExp finds a whole n and a small r such that eˣ rounds as 2ⁿ eʳ does.
func reduceExp(b *vec.Builder, x vec.Vec) (n, r vec.Vec) {
	x = clamp(b, x, expUnderflow.of(b), expOverflow.of(b))
	n = b.Round(b.Mul(x, b.Const(math.Log2E)))
	return n, subtractMultiple(b, x, n, ln2Parts)
}

func expReduced(b *vec.Builder, n, r vec.Vec) vec.Vec {
	return b.Scale(b.MulAdd(polynomial(b, r, expPolynomial.of(b)), r, b.Const(1)), n)
}

// nearestPower returns the whole n nearest to x*factor, and 2ⁿ⁺ᵉ, which must be normal.
func nearestPower(b *vec.Builder, x vec.Vec, factor float64, e int) (n, power vec.Vec) {
	magic := b.Const(roundingMagic(b) + float64(exponentBias.of(b)+e))
	biased := b.MulAdd(x, b.Const(factor), magic)
	return b.Sub(biased, magic), b.ShiftLeft(biased, mantissaBits.of(b))
}

// Expm1 returns eˣ - 1, accurately even for small x.
func Expm1(b *vec.Builder, x vec.Vec) vec.Vec {
	const isMinusOne = -40 // from here down
	// Halving keeps the power of two finite, but would cost a denormal its last bit.
	half := scaledExpm1(b, clamp(b, x, isMinusOne, expOverflow.of(b)), -1)
	return b.Select(b.Less(b.Abs(x), b.Const(0x1p-60)), x, b.Add(half, half))
}

// scaledExpm1 returns 2ᵉ (eˣ - 1), for x within the range of nearestPower.
func scaledExpm1(b *vec.Builder, x vec.Vec, e int) vec.Vec {
	n, power := nearestPower(b, x, math.Log2E, e)
	r := subtractMultiple(b, x, n, ln2Parts)
	small := b.MulAdd(b.Mul(r, r), polynomial(b, r, expm1Polynomial.of(b)), r)
	return b.MulAdd(power, small, b.Sub(power, b.Const(twoTo(e))))
}

// Tanh returns the hyperbolic tangent of x. It is odd, and never exceeds 1.
func Tanh(b *vec.Builder, x vec.Vec) vec.Vec {
	// With x = n ln(2)/2 + r, the first term's tanh is (2ⁿ-1)/(2ⁿ+1): use the addition formula.
	x = clamp(b, x, -tanhIsOne.of(b), tanhIsOne.of(b))
	n, power := nearestPower(b, x, 2*math.Log2E, 0)
	t := oddSeries(b, b.NegMulAdd(n, b.Const(math.Ln2/2), x), tanhPolynomial.of(b))
	plus, minus := b.Add(power, b.Const(1)), b.Sub(b.Const(1), power) // this way round keeps -0
	return b.Div(b.MulSub(plus, t, minus), b.NegMulAdd(minus, t, plus))
}

// Erf returns the error function of x.
func Erf(b *vec.Builder, x vec.Vec) vec.Vec {
	a := b.Min(b.Abs(x), b.Const(erfIsOne.of(b)))
	logErfc := b.Neg(b.MulAdd(polynomial(b, a, erfPolynomial.of(b)), a, a))
	return b.Or(b.Abs(scaledExpm1(b, logErfc, 0)), b.SignBit(x))
}
