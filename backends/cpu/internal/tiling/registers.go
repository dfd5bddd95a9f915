package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A registerTile is rows of the result along one axis, each of some vectors for each sum.
type registerTile struct {
	axis, rows, vectors int
	cycles              float64 // for one row of the whole result, at one index of the reduced axes
}

// registerTile returns the tile that takes the fewest cycles.
func (t *Tiler) registerTile(l *loop.Loop, lanes int) (best registerTile) {
	_, b, _ := l.Product()
	penalty := 1.0
	for _, axis := range slices.Backward(l.Axes(false)) {
		if axis == len(l.Shape)-1 || l.Accesses[b].Strides[axis] != 0 {
			continue
		}
		tile := t.bestTile(l, axis, lanes)
		if tile.cycles *= penalty; best.rows == 0 || tile.cycles < best.cycles {
			best = tile
		}
		penalty *= 1.05 // rows further apart share less of the cache
	}
	return best
}

// bestTile returns the best tile whose rows lie along an axis.
func (t *Tiler) bestTile(l *loop.Loop, axis, lanes int) (best registerTile) {
	vectors, depth, sums := ceilDiv(l.Shape[len(l.Shape)-1], lanes), l.Count(l.Axes(true)), len(l.Sums())
	cycles := func(width int) (sum float64) {
		if width == 0 {
			return 0
		}
		for _, band := range kernel.Bands(l.Shape[axis], t.maxRows(l, axis, width)) {
			sum += float64(band.Count) * tileCycles(band.Height, sums*width, depth*sums*width*t.vectorBytes > nearBytes)
		}
		return sum / float64(l.Shape[axis])
	}
	for width := min(vectors, t.registers/4/sums); width > 0; width-- {
		const oddPanel = 1.15 // one of another width has kernels and tasks of its own
		c := float64(vectors/width)*cycles(width) + oddPanel*cycles(vectors%width)
		if line := align.Line / t.vectorBytes; l.Shape[len(l.Shape)-1]%(line*lanes) == 0 && width%line != 0 {
			c *= 1.05 // panels share cache lines, where they need not
		}
		if best.rows == 0 || c < best.cycles {
			best = registerTile{axis, t.maxRows(l, axis, width), width, c}
		}
	}
	return best
}

// tileCycles estimates one step of a tile, on a core that starts two multiply-adds and two loads
// in a cycle and finishes one in four. A far panel is read from the second level of cache.
func tileCycles(rows, vectors int, far bool) float64 {
	loads := float64(rows + vectors)
	if far {
		loads += float64(vectors)
	}
	const loadPenalty = 0.1 // loads slow the tile a little even where they do not bound it
	return max(float64(rows*vectors)/2, loads/2, 4) + loadPenalty*loads
}

// maxRows returns the height of the tallest tile of this width.
func (t *Tiler) maxRows(l *loop.Loop, axis, vectors int) int {
	a, _, _ := l.Product()
	vectors *= len(l.Sums())
	// Beside the sums, one factor's vectors stay in registers, and the other's pass through one.
	rows := max((t.registers-1)/vectors-1, (t.registers-1)/(vectors+1))
	// Rows that are a multiple of a page apart compete for one set of the cache, which has 8 to 12 ways.
	if stride := l.Accesses[a].Strides[axis] * l.Accesses[a].Buffer.DType.Size(); stride%2048 == 0 {
		rows = min(rows, 8)
	}
	return min(rows, 16)
}
