package vmath

import "github.com/tapir/tapir/backends/cpu/internal/vec"

// Rem returns the remainder of x / y, exactly, with the sign of x.
func Rem(b *vec.Builder, x, y vec.Vec) vec.Vec {
	// A quotient below 2^digits is off by at most one, and what it leaves is exact.
	digits, bias := mantissaBits.of(b)-1, exponentBias.of(b)
	takeOff := func(r, divisor vec.Vec) vec.Vec {
		rest := b.NegMulAdd(b.Trunc(b.Div(r, divisor)), divisor, r)
		return b.Select(b.Less(r, divisor), r, b.Select(b.Less(rest, b.Const(0)), b.Add(rest, divisor), rest))
	}
	r, divisor := b.Var(b.Abs(x)), b.Abs(y)
	scaled := func(v vec.Vec) vec.Vec { return b.Mul(v, b.Const(twoTo(digits))) }
	b.IfAny(b.AndMask(b.LessEqual(scaled(divisor), r), b.Less(b.Const(0), divisor)), func() {
		// A huge quotient goes digits at a time, by the divisor times ever smaller powers of two.
		rounds := (2*bias+mantissaBits.of(b))/digits + 1
		multiple := b.Var(divisor)
		b.Loop(rounds, func() { b.Set(multiple, b.Select(b.Less(scaled(multiple), r), scaled(multiple), multiple)) })
		b.Loop(rounds, func() {
			b.Set(r, takeOff(r, multiple))
			b.Set(multiple, b.Select(b.Less(divisor, multiple), b.Mul(multiple, b.Const(twoTo(-digits))), divisor))
		})
	})
	return b.Or(takeOff(r, divisor), b.SignBit(x))
}
