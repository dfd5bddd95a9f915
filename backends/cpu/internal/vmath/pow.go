package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// Pow returns xʸ.
func Pow(b *vec.Builder, x, y vec.Vec) vec.Vec {
	one, base := b.Const(1), b.Abs(x)
	log := preciseLog(b, base)
	log.hi = withLogLimits(b, base, log.hi)
	result := expPair(b, scalePair(b, log, y))

	isFraction := b.Less(b.Floor(y), y)
	half := b.Mul(b.Floor(y), b.Const(0.5))
	isOdd := b.AndMask(b.Less(b.Floor(half), half), b.NotMask(isFraction))
	result = b.Select(isOdd, b.Or(result, b.SignBit(x)), result)

	isNegative := b.AndMask(b.Less(x, b.Const(0)), b.Less(base, infinity(b)))
	result = b.Select(b.AndMask(isNegative, isFraction), b.Const(math.NaN()), result)

	isOne := b.AndMask(b.Equal(base, one), b.Equal(b.Abs(y), infinity(b)))
	isOne = b.OrMask(isOne, b.OrMask(b.Equal(x, one), isZero(b, y)))
	return b.Select(isOne, one, result)
}

// expPair returns eˣ. Where x.hi is far out of range, x.lo may be anything.
func expPair(b *vec.Builder, x pair) vec.Vec {
	n, r := reduceExp(b, x.hi)
	inRange := b.Less(b.Abs(x.hi), b.Const(1000))
	return expReduced(b, n, b.Select(inRange, b.Add(r, x.lo), r))
}
