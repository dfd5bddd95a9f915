package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// product emits a product loop. A tile of results stays in registers while the reduced axes go by,
// and then goes through the late code. Elements of a are broadcast one by one, so a may have any
// strides: that is how one kernel serves matrix products, convolutions and their gradients.
func (g *generator) product(rows int) {
	kept := g.Axes(false)
	row := kept[len(kept)-2]
	g.nest(kept[:len(kept)-2], func() {
		for _, band := range Bands(g.Shape[row], rows) {
			g.at(row, band.Start, func() { g.repeat(row, band.Count, band.Height, func() { g.tile(row, band.Height) }) })
		}
	})
}

// A Band is Count tiles of one Height, from row Start on.
type Band struct{ Start, Count, Height int }

// Bands covers rows with as few tiles as their greatest height allows, and as even ones.
func Bands(rows, maxHeight int) [2]Band {
	tiles := (rows + maxHeight - 1) / maxHeight
	height, taller := rows/tiles, rows%tiles
	return [2]Band{{0, taller, height + 1}, {taller * (height + 1), tiles - taller, height}}
}

func (g *generator) tile(row, height int) {
	a, b, _ := g.Product()
	width, reduced := g.Shape[g.last], g.Axes(true)
	sums := make([][]vec.Vec, height)
	for r := range sums {
		g.vectors(g.last, width, g.Lanes(), func(int, int) { sums[r] = append(sums[r], g.Var(g.Const(0))) })
	}
	columns := make([]vec.Vec, len(sums[0]))
	step := func() {
		g.vectors(g.last, width, g.Lanes(), func(i, n int) { columns[i] = g.Load(g.address(b), n) })
		for r := range sums {
			g.at(row, r, func() {
				x := g.Splat(g.address(a))
				for i, column := range columns {
					g.Accumulate(sums[r][i], x, column)
				}
			})
		}
	}
	inner := reduced[len(reduced)-1]
	unroll := 2
	if g.Shape[inner] == 3 {
		unroll = 3
	}
	g.nest(reduced[:len(reduced)-1], func() {
		g.blocks(inner, g.Shape[inner], unroll, func(length int) { g.vectors(inner, length, 1, func(int, int) { step() }) })
	})
	g.epilogue(row, sums)
}

// maxUnrolledEpilogue is the most instructions that a tile's late work is written out in.
const maxUnrolledEpilogue = 160

// epilogue emits the late work on a tile. If that is long, the sums go through memory and one row's
// code serves for all: it is quicker to generate, and leaves room in the instruction cache.
func (g *generator) epilogue(row int, sums [][]vec.Vec) {
	width, size := g.Shape[g.last], g.Lanes()*g.LaneBytes()
	finishRow := func(sum func(i int) vec.Vec) {
		g.vectors(g.last, width, g.Lanes(), func(i, n int) {
			g.prefetch(row, len(sums), i*size)
			g.finish(accumulators{sum(i)}, n)
		})
	}
	if len(sums)*len(sums[0])*(g.Cost()+len(g.Accesses)-3) <= maxUnrolledEpilogue {
		for r := range sums {
			g.at(row, r, func() { finishRow(func(i int) vec.Vec { return sums[r][i] }) })
		}
		return
	}
	saved := g.Arg(tileArg)
	for i, sum := range slices.Concat(sums...) {
		g.Store(saved.At(i*size), g.Lanes(), sum)
	}
	g.repeat(row, len(sums), 1, func() {
		finishRow(func(i int) vec.Vec { return g.Load(saved.At(i*size), g.Lanes()) })
		g.Advance(saved, len(sums[0])*size)
	})
}

// minPrefetchedStride is how far apart rows must lie for the processor to miss that they will be needed.
const minPrefetchedStride = 512

// prefetch asks for what the late work will touch this many rows further on, if the cursor is at
// the start of a cache line. It arrives while the next tile is being summed.
func (g *generator) prefetch(row, rows, offset int) {
	a, b, _ := g.Product()
	for _, i := range g.firsts {
		if i != a && i != b && offset%align.Line == 0 && g.stride(i, row) >= minPrefetchedStride && g.Accesses[i].Buffer.Role != loop.Counter {
			g.at(row, rows, func() { g.Prefetch(g.address(i)) })
		}
	}
}
