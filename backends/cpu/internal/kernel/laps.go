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
	axis, at := g.Axes(true)[0], g.waitingSums()
	g.Loop(g.Shape[row]*g.rowVectors(), func() { g.wait(at, []vec.Vec{g.Const(0)}) })
	early := (g.Shape[axis] - 1) / g.Lap
	g.repeat(axis, early, g.Lap, func() {
		next := g.startFetches(g.nextLap(row)...)
		g.lap(row, g.Lap, func(sums [][]vec.Vec, at vec.Addr) {
			g.sumAndFetch(row, sums, next)
			g.wait(at, slices.Concat(sums...))
		})
	})
	g.at(axis, early*g.Lap, func() {
		g.lap(row, g.Shape[axis]-early*g.Lap, func(sums [][]vec.Vec, at vec.Addr) {
			g.Advance(at.Ptr, len(sums)*g.rowVectors()*g.vectorBytes())
			g.epilogue(row, sums, g.sumLast(row, sums))
		})
	})
}

func (g *generator) vectorBytes() int { return g.Lanes() * g.LaneBytes() }

func (g *generator) waitingSums() vec.Addr { return g.Arg(tileArg).At(tileVectors * align.Line) }

// wait stores sums, and moves on past them.
func (g *generator) wait(at vec.Addr, sums []vec.Vec) {
	for i, sum := range sums {
		g.Store(at.Ptr.At(at.Offset+i*g.vectorBytes()), g.Lanes(), sum)
	}
	g.Advance(at.Ptr, len(sums)*g.vectorBytes())
}

// lap emits body for each tile, as if the first reduced axis had this length. Body must move on past where its sums waited.
func (g *generator) lap(row, length int, body func(sums [][]vec.Vec, at vec.Addr)) {
	axis, at := g.Axes(true)[0], g.waitingSums()
	length, g.Shape[axis] = g.Shape[axis], length
	g.tiles(row, func(i int) vec.Vec { return g.Load(at.Ptr.At(at.Offset+i*g.vectorBytes()), g.Lanes()) },
		func(sums [][]vec.Vec) { body(sums, at) })
	g.Shape[axis] = length
}

// nextLap returns the fetches of the next lap's factors, if those lie in rows.
func (g *generator) nextLap(row int) []Fetch {
	a, b, _ := g.Product()
	reduced := g.Axes(true)
	if len(reduced) > 1 {
		return nil
	}
	fetch := func(factor, along int) Fetch {
		stride := g.stride(factor, reduced[0])
		return Fetch{factor, g.Lap * stride, g.Lap, stride, (g.Shape[along]*g.LaneBytes() + align.Line - 1) / align.Line}
	}
	return []Fetch{fetch(a, row), fetch(b, g.last)}
}

// sumAndFetch emits a tile's sum over a lap, in parts, and with each part fetches a row of the next lap.
func (g *generator) sumAndFetch(row int, sums [][]vec.Vec, next []fetcher) {
	reduced, tiles := g.Axes(true), (g.Shape[row]+g.Rows-1)/g.Rows
	inner := reduced[len(reduced)-1]
	if next == nil {
		g.nest(reduced[:len(reduced)-1], func() { g.steps(row, sums, g.Shape[inner]) })
		return
	}
	parts := max(min((g.Lap+tiles-1)/tiles, g.Lap/4), 1)
	part := g.Lap / parts &^ 1
	g.repeat(inner, parts, part, func() {
		g.fetchSome(next, tiles*parts)
		g.steps(row, sums, part)
	})
	g.at(inner, parts*part, func() { g.steps(row, sums, g.Lap-parts*part) })
}
