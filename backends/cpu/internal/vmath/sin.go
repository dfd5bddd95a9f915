package vmath

import (
	"math"
	"math/big"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// hugeAngle is where piParts stops being precise enough to reduce an angle.
var hugeAngle = byWidth[float64]{0x1p16, 0x1p30}

// Sin returns the sine of x radians.
func Sin(b *vec.Builder, x vec.Vec) vec.Vec {
	return b.Xor(shiftedSin(b, b.Abs(x), 0), b.SignBit(x))
}

// Cos returns the cosine of x radians.
func Cos(b *vec.Builder, x vec.Vec) vec.Vec { return shiftedSin(b, b.Abs(x), 0.5) }

// shiftedSin returns sin(x + phase π), for x that is not negative.
func shiftedSin(b *vec.Builder, x vec.Vec, phase float64) vec.Vec {
	// The angle is n π + r.
	n := b.Var(b.Round(b.MulAdd(x, b.Const(1/math.Pi), b.Const(phase))))
	r := b.Var(subtractMultiple(b, x, b.Sub(n, b.Const(phase)), piParts))
	isHuge := b.Less(b.Const(hugeAngle.of(b)), x)
	b.IfAny(isHuge, func() {
		hugeN, hugeR := reduceHugeAngle(b, x, phase)
		b.Set(n, b.Select(isHuge, hugeN, n))
		b.Set(r, b.Select(isHuge, hugeR, r))
	})
	signIfOdd := b.ShiftLeft(b.Add(n, b.Const(roundingMagic(b))), 8*b.LaneBytes()-1)
	return b.Xor(clamp(b, oddSeries(b, r, sinPolynomial.of(b)), -1, 1), signIfOdd)
}

// reduceHugeAngle writes x + phase π as n π + r, modulo 2π, by the method of Payne
// and Hanek: it sums the exact products of x and pieces of 1/π, modulo 2.
func reduceHugeAngle(b *vec.Builder, x vec.Vec, phase float64) (n, r vec.Vec) {
	// The sum has three levels. The upper two hold multiples of a unit, so they are exact.
	precision := mantissaBits.of(b) + 1
	units := [...]float64{twoTo(4 - precision), twoTo(7 - 2*precision)}
	levels := [...]vec.Vec{b.Const(phase), b.Const(0), b.Const(0)}
	add := func(term vec.Vec) {
		term = b.NegMulAdd(b.Round(b.Mul(term, b.Const(0.5))), b.Const(2), term)
		for i, unit := range units {
			magic := b.Const(roundingMagic(b) * unit)
			part := b.Sub(b.Add(term, magic), magic)
			levels[i], term = b.Add(levels[i], part), b.Sub(term, part)
		}
		levels[2] = b.Add(levels[2], term)
	}
	x, pieces := significantPieces(b, x)
	for _, piece := range pieces {
		product := exactProduct(b, x, piece)
		add(product.hi)
		add(product.lo)
	}

	n = b.Round(levels[0])
	fraction := exactSum(b, b.Sub(levels[0], n), levels[1])
	fraction.lo = b.Add(fraction.lo, levels[2])
	angle := mulPairs(b, fraction, constPair(b, piParts))
	return n, b.Add(angle.hi, angle.lo)
}

// significantPieces returns the pieces of 1/π whose products with x matter: earlier
// ones give even numbers, and later ones too little. It scales x down and them up.
func significantPieces(b *vec.Builder, x vec.Vec) (scaled vec.Vec, pieces [5]vec.Vec) {
	precision := mantissaBits.of(b) + 1
	piece := func(skipped, i int) vec.Vec {
		return b.Const(inversePiPiece(skipped+i, precision) * twoTo(-precision*(i+1)))
	}
	for i := range pieces {
		pieces[i] = piece(0, i)
	}
	for skipped := 1; (skipped+1)*precision <= exponentBias.of(b); skipped++ {
		skip := b.LessEqual(b.Const(twoTo(2*precision)), x)
		x = b.Select(skip, b.Mul(x, b.Const(twoTo(-precision))), x)
		for i := range pieces {
			pieces[i] = b.Select(skip, piece(skipped, i), pieces[i])
		}
	}
	return x, pieces
}

var inversePi, _ = new(big.Int).SetString(inversePiDigits, 16)

// inversePiPiece returns digit i of the fraction 1/π in base 2 to the power of size.
func inversePiPiece(i, size int) float64 {
	var piece uint64
	for bit := i * size; bit < (i+1)*size; bit++ {
		piece = piece<<1 | uint64(inversePi.Bit(4*len(inversePiDigits)-1-bit))
	}
	return float64(piece)
}
