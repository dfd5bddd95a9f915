package vec

// Interleave shuffles x and y perfectly: lo is x0 y0 x1 y1 and so on, from their
// lower halves, and hi is the same from their upper halves.
func (b *Builder) Interleave(x, y Vec) (lo, hi Vec) { return b.target.interleave(x, y) }

// Transpose returns the columns of a square, which has a row for each lane. It shuffles perfectly log2(lanes) times.
func (b *Builder) Transpose(rows []Vec) []Vec {
	for n := 1; n < len(rows); n *= 2 {
		shuffled := make([]Vec, len(rows))
		for i := range len(rows) / 2 {
			shuffled[2*i], shuffled[2*i+1] = b.Interleave(rows[i], rows[i+len(rows)/2])
		}
		rows = shuffled
	}
	return rows
}

// Fold combines the lanes of v by applying op to its lower and upper half until one
// lane is left. The result is in lane 0; the other lanes are unspecified.
func (b *Builder) Fold(v Vec, op func(x, y Vec) Vec) Vec {
	for size := b.isa.VectorBytes() / 2; size >= b.laneBytes; size /= 2 {
		v = op(v, b.target.upperHalf(v, size))
	}
	return v
}

// FoldEach folds a vector for each lane, in the order that Fold would, and returns the results in those lanes.
func (b *Builder) FoldEach(vector func(lane int) Vec, op func(x, y Vec) Vec) Vec {
	var fold func(first, step int) Vec // of the vectors from first on, step apart
	fold = func(first, step int) Vec {
		if step == b.Lanes() {
			return vector(first)
		}
		return op(b.Interleave(fold(first, 2*step), fold(first+step, 2*step)))
	}
	return fold(0, 1)
}

// ShiftLanes returns v without its first n lanes. The last n are unspecified.
func (b *Builder) ShiftLanes(v Vec, n int) Vec {
	return b.pickLanes(v, func(lane int) int { return min(lane+n, b.Lanes()-1) })
}

// reverse returns v with its first n lanes in the opposite order.
func (b *Builder) reverse(v Vec, n int) Vec {
	return b.pickLanes(v, func(lane int) int {
		if lane < n {
			return n - 1 - lane
		}
		return lane
	})
}

func (b *Builder) pickLanes(v Vec, source func(lane int) int) Vec {
	return b.target.permute(b.constLanes(func(lane int) int64 {
		if lane = source(lane); b.laneBytes == 4 {
			return int64(lane)
		}
		return int64(2*lane) | int64(2*lane+1)<<32
	}), v)
}
