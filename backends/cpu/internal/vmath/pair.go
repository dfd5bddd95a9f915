package vmath

import (
	"math"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// A pair is the unevaluated sum of a number and a small correction, which has about
// twice the precision of a lane.
type pair struct{ hi, lo vec.Vec }

// Constants as sums of parts that each fit a lane.
var (
	ln2Parts = byWidth[[]float64]{
		[]float64{0x1.62e43p-1, math.Ln2 - 0x1.62e43p-1},
		[]float64{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1},
	}
	thirdParts = byWidth[[]float64]{
		[]float64{0x1.555556p-2, 1.0/3 - 0x1.555556p-2},
		[]float64{0x1.5555555555555p-2, 1.0/3 - 0x1.5555555555555p-2},
	}
	piParts = byWidth[[]float64]{
		[]float64{0x1.921fb6p1, -0x1.777a5cp-24, math.Pi - 0x1.921fb6p1 + 0x1.777a5cp-24},
		[]float64{0x1.921fb54442d18p1, 0x1.1a62633145c07p-53, math.Pi - 0x1.921fb54442d18p1 - 0x1.1a62633145c07p-53},
	}
)

func constPair(b *vec.Builder, parts byWidth[[]float64]) pair {
	return pair{b.Const(parts.of(b)[0]), b.Const(parts.of(b)[1])}
}

// subtractMultiple returns x - n c, where c is the sum of the parts.
func subtractMultiple(b *vec.Builder, x, n vec.Vec, parts byWidth[[]float64]) vec.Vec {
	for _, part := range parts.of(b) {
		x = b.NegMulAdd(n, b.Const(part), x)
	}
	return x
}

// exactSum returns x + y, where x is zero or has an exponent no less than that of y.
func exactSum(b *vec.Builder, x, y vec.Vec) pair {
	hi := b.Add(x, y)
	return pair{hi, b.Sub(y, b.Sub(hi, x))}
}

func exactProduct(b *vec.Builder, x, y vec.Vec) pair {
	hi := b.Mul(x, y)
	return pair{hi, b.MulSub(x, y, hi)}
}

// addPairs returns x + y, under the condition of exactSum.
func addPairs(b *vec.Builder, x, y pair) pair {
	sum := exactSum(b, x.hi, y.hi)
	return pair{sum.hi, b.Add(sum.lo, b.Add(x.lo, y.lo))}
}

func mulPairs(b *vec.Builder, x, y pair) pair {
	product := exactProduct(b, x.hi, y.hi)
	return pair{product.hi, b.MulAdd(x.hi, y.lo, b.MulAdd(x.lo, y.hi, product.lo))}
}

func scalePair(b *vec.Builder, x pair, factor vec.Vec) pair {
	product := exactProduct(b, x.hi, factor)
	return pair{product.hi, b.MulAdd(x.lo, factor, product.lo)}
}
