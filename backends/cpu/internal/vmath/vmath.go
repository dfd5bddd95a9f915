// Package vmath records transcendental functions on a vec.Builder, for float32 or
// float64 lanes. Call one as you would a method of the Builder: vmath.Exp(b, x).
//
// Results are within 4 units in the last place over the whole range, denormals
// included, and special cases are those of package math. A lane's result never
// depends on its neighbours.
package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// byWidth holds something that differs between float32 and float64 lanes.
type byWidth[T any] struct{ narrow, wide T }

func (w byWidth[T]) of(b *vec.Builder) T {
	if b.LaneBytes() == 4 {
		return w.narrow
	}
	return w.wide
}

var (
	mantissaBits = byWidth[int]{23, 52} // without the leading one
	exponentBias = byWidth[int]{127, 1023}
)

// twoTo returns 2ⁿ.
func twoTo(n int) float64 { return math.Ldexp(1, n) }

// roundingMagic returns the number that, added to a much smaller one, rounds it to a
// whole number and leaves that in the low bits of the sum.
func roundingMagic(b *vec.Builder) float64 { return 1.5 * twoTo(mantissaBits.of(b)) }

// polynomial returns c[0] + c[1] x + c[2] x² and so on.
func polynomial(b *vec.Builder, x vec.Vec, c []float64) vec.Vec {
	sum := b.Const(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		sum = b.MulAdd(sum, x, b.Const(c[i]))
	}
	return sum
}

// oddSeries returns x + x³ P(x²). It keeps the sign of a zero.
func oddSeries(b *vec.Builder, x vec.Vec, p []float64) vec.Vec {
	square := b.Mul(x, x)
	return b.Mul(x, b.MulAdd(polynomial(b, square, p), square, b.Const(1)))
}

// clamp keeps NaN.
func clamp(b *vec.Builder, x vec.Vec, low, high float64) vec.Vec {
	return b.Min(b.Max(x, b.Const(low)), b.Const(high))
}

// isZero reports where x is a zero of either sign.
func isZero(b *vec.Builder, x vec.Vec) vec.Mask { return b.Equal(x, b.Const(0)) }

func infinity(b *vec.Builder) vec.Vec { return b.Const(math.Inf(1)) }
