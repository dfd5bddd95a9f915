package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// Atan2 returns the angle of the point (x, y), from -π to π.
func Atan2(b *vec.Builder, y, x vec.Vec) vec.Vec {
	width, height := b.Abs(x), b.Abs(y)
	isSteep := b.Less(width, height)
	slope := b.Div(b.Select(isSteep, width, height), b.Select(isSteep, height, width))
	// Two infinities have slope 1, and two zeros slope 0.
	diagonal := b.Select(isZero(b, x), b.Const(0), b.Const(1))
	slope = b.Select(b.Equal(width, height), diagonal, slope)

	angle := oddSeries(b, slope, atanPolynomial.of(b))
	angle = b.Select(isSteep, b.Sub(b.Const(math.Pi/2), angle), angle)
	angle = b.Select(b.LessInt(x, b.ConstInt(0)), b.Sub(b.Const(math.Pi), angle), angle)
	return b.Or(angle, b.SignBit(y))
}
