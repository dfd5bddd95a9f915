package vec

// Interleave shuffles x and y perfectly: lo is x0 y0 x1 y1 and so on, from their
// lower halves, and hi is the same from their upper halves.
func (b *Builder) Interleave(x, y Vec) (lo, hi Vec) { return b.target.interleave(x, y) }

// Fold combines the lanes of v by applying op to its lower and upper half until one
// lane is left. The result is in lane 0; the other lanes are unspecified.
func (b *Builder) Fold(v Vec, op func(x, y Vec) Vec) Vec {
	for size := b.isa.VectorBytes() / 2; size >= b.laneBytes; size /= 2 {
		v = op(v, b.target.upperHalf(v, size))
	}
	return v
}
