package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// minPairedReads is how often a product must use each element of a factor, to repay rounding it.
const minPairedReads = 32

// pair returns a float32 product on copies of its factors in bfloat16, if that is allowed and
// faster. A lane of a copy holds two elements, from the two halves of a reduced axis.
func (t *Tiler) pair(l *loop.Loop) *loop.Loop {
	a, b, _ := l.Product()
	reduced := l.Axes(true)
	at := slices.IndexFunc(reduced, func(axis int) bool { return l.Shape[axis]%2 == 0 && l.Shape[axis] > 2 })
	if !t.Pairs || at < 0 || l.Accesses[a].Buffer.DType != backends.Float32 {
		return l
	}
	sums := [...]int{len(l.Sums()), 1} // that read each factor
	for i, factor := range []loop.Access{l.Accesses[a], l.Accesses[b]} {
		// A copy of overlapping windows would be many times as large as the image.
		if distinct := factor.Distinct(l.Shape); distinct*minPairedReads > l.Len()*sums[i] || distinct > factor.Buffer.Len ||
			factor.Strides[reduced[at]] == 0 {
			return l
		}
	}
	axis, half := reduced[at], l.Clone()
	half.Shape[axis] /= 2
	var copies []*loop.Loop
	for factor := range 2 {
		shape, from := half.Factors(factor)
		axes := slices.DeleteFunc(loop.Span(len(shape)), func(axis int) bool { return from.Strides[axis] == 0 })
		half = half.WithFactors(factor, t.copyOf(shape, from, loop.MemoryOrder(shape, axes, from), 1, shape[axis]*from.Strides[axis], &copies))
	}
	t.add(copies...)
	for _, sum := range half.Sums() {
		half.Code[sum].Value = loop.Paired
	}
	return half
}
