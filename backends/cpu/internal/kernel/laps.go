package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/internal/align"
)

// In a weight's gradient, each step of the sum is in another cache line of both factors, which several tiles
// share. Over a long sum those lines would be gone before the next tile came to them.

// laps emits the tiles down the rows, a lap at a time. Their sums wait in memory from one lap to the next.
func (g *generator) laps(row int) {
	if g.Shape[row]*g.rowVectors()*g.vectorBytes() > MaxLapBytes {
		panic("kernel: there is no room for the sums of a product's laps")
	}
	at := g.waitingSums()
	g.Loop(g.Shape[row]*g.rowVectors(), func() { g.putAside(at, []vec.Vec{g.Const(0)}) })
	outer, inner, length := g.lapAxes()
	axis, early := inner[0], g.Shape[inner[0]]
	if g.Count(outer) == 1 { // the late work can then be prefetched during a lap
		early = (early - 1) / length * length
	}
	g.nest(outer, func() {
		g.blocks(axis, early, length, func(length int) {
			next := g.startFetches(g.nextLap(row, inner, length)...)
			g.lap(row, axis, length, func(sums [][]vec.Vec, at vec.Addr) {
				g.sumAndFetch(row, sums, inner, next)
				g.putAside(at, slices.Concat(sums...))
			})
		})
	})
	g.at(axis, early, func() {
		g.lap(row, axis, g.Shape[axis]-early, func(sums [][]vec.Vec, at vec.Addr) {
			g.Advance(at.Ptr, len(sums)*g.rowVectors()*g.vectorBytes())
			g.epilogue(row, sums, g.sumLast(row, sums, inner))
		})
	})
}

// lapAxes divides the reduced axes. A lap takes some length of the first inner one, and all of the rest.
func (g *generator) lapAxes() (outer, inner []int, length int) {
	reduced, most := g.Axes(true), g.Lap
	first := len(reduced) - 1
	for ; first > 0 && g.Shape[reduced[first]] <= most; first-- {
		most /= g.Shape[reduced[first]]
	}
	size := g.Shape[reduced[first]]
	return reduced[:first], reduced[first:], ceilDiv(size, ceilDiv(size, most))
}

func (g *generator) waitingSums() vec.Addr { return g.Arg(tileArg).At(tileVectors * align.Line) }

// putAside stores sums, and moves on past them.
func (g *generator) putAside(at vec.Addr, sums []vec.Vec) {
	g.storeAll(at, sums)
	g.Advance(at.Ptr, len(sums)*g.vectorBytes())
}

// lap emits body for each tile, as if an axis had this length. Body must move on past where its sums waited.
func (g *generator) lap(row, axis, length int, body func(sums [][]vec.Vec, at vec.Addr)) {
	at, whole := g.waitingSums(), g.Shape[axis]
	g.Shape[axis] = length
	g.tiles(row, func(i int) vec.Vec { return g.Load(at.Ptr.At(at.Offset+i*g.vectorBytes()), g.Lanes()) },
		func(sums [][]vec.Vec) { body(sums, at) })
	g.Shape[axis] = whole
}

// nextLap returns the fetches of the next lap's factors, with a row for each index of the lap's first axis.
func (g *generator) nextLap(row int, axes []int, length int) (fetches []Fetch) {
	const maxRowBytes = 1 << 13
	a, b, _ := g.Product()
	for i, factor := range []int{a, b} {
		stride, bytes := g.stride(factor, axes[0]), g.Shape[[]int{row, g.last}[i]]*g.LaneBytes()
		for _, axis := range axes[1:] {
			bytes += (g.Shape[axis] - 1) * max(g.stride(factor, axis), 0)
		}
		if bytes <= maxRowBytes {
			fetches = append(fetches, Fetch{factor, length * stride, length, stride, ceilDiv(bytes, align.Line)})
		}
	}
	return fetches
}

// sumAndFetch emits a tile's sum over a lap, in parts, and with each part fetches some of the next lap.
func (g *generator) sumAndFetch(row int, sums [][]vec.Vec, axes []int, next []fetcher) {
	tiles, length := ceilDiv(g.Shape[row], g.Rows), g.Shape[g.last-1]
	outer, parts := axes[:len(axes)-1], max(min(ceilDiv(length, tiles), length/4), 1)
	part := length / parts &^ 1
	g.nest(outer, func() {
		g.repeat(g.last-1, parts, part, func() {
			g.fetchSome(next, tiles*g.Count(outer)*parts)
			g.steps(row, sums, part)
		})
		g.at(g.last-1, parts*part, func() { g.steps(row, sums, length-parts*part) })
	})
}
