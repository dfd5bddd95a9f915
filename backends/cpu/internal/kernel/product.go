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
	a, _, _ := g.Product()
	width, reduced := g.Shape[g.last], g.Axes(true)
	sums := make([][]vec.Vec, height) // by row, and then by vector and Contract
	for r := range sums {
		for range (width + g.Lanes() - 1) / g.Lanes() * len(g.reductions) {
			sums[r] = append(sums[r], g.Var(g.Const(0)))
		}
	}
	columns := make([]vec.Vec, len(sums[0]))
	accumulate := g.Accumulate
	if g.Code[g.reductions[0]].Value == loop.Paired {
		accumulate = g.AccumulatePairs
	}
	step := func() {
		g.vectors(g.last, width, g.Lanes(), func(i, n int) {
			for j, sum := range g.reductions {
				columns[i*len(g.reductions)+j] = g.Load(g.address(g.Factor(sum, 1)), n)
			}
		})
		g.prefetchRows(a, row)
		for r := range sums {
			g.at(row, r, func() {
				x := g.Splat(g.address(a))
				for i, column := range columns {
					accumulate(sums[r][i], x, column)
				}
			})
		}
	}
	inner := reduced[len(reduced)-1]
	unroll := 2
	if g.Shape[inner] == 3 {
		unroll = 3
	}
	sum := func(length int) {
		g.blocks(inner, length, unroll, func(length int) { g.vectors(inner, length, 1, func(int, int) { step() }) })
	}
	far := g.farAccesses(row)
	if part := g.Shape[inner] / height &^ 1; len(far)+len(g.Fetches) > 0 && len(reduced) == 1 && part >= minPrefetchedDepth {
		g.sumAndPrefetch(row, height, part, far, sum)
		far = nil
	} else {
		g.fetchSome(max(g.Count(g.Axes(false))/g.Shape[g.last]/height, 1))
		g.nest(reduced[:len(reduced)-1], func() { sum(g.Shape[inner]) })
	}
	g.epilogue(row, sums, far)
}

// maxUnrolledEpilogue is the most instructions that a tile's late work is written out in.
const maxUnrolledEpilogue = 160

// epilogue emits the late work on a tile, and prefetches the next tile of some accesses. If that
// work is long, the sums go through memory and the code for a few rows serves for all: it is
// quicker to generate, and leaves room in the instruction cache.
func (g *generator) epilogue(row int, sums [][]vec.Vec, prefetched []int) {
	each, all := len(g.reductions), slices.Concat(sums...)
	height, vectors, size := len(sums), len(sums[0])/each, g.Lanes()*g.LaneBytes()
	finish := func(place int, sum func(i int) vec.Vec) {
		r, i := place/vectors, place%vectors
		g.at(row, r, func() {
			g.at(g.last, i*g.lanes, func() {
				for _, access := range prefetched {
					if i*size%align.Line == 0 {
						g.at(row, height, func() { g.Prefetch(g.address(access)) })
					}
				}
				totals := make(accumulators, each)
				for j := range totals {
					totals[j] = sum(place*each + j)
				}
				g.finish(totals, min(g.lanes, g.Shape[g.last]-i*g.lanes))
			})
		})
	}
	if height*vectors*(g.Cost()+len(g.Accesses)-len(g.Fetches)-3) <= maxUnrolledEpilogue {
		for place := range height * vectors {
			finish(place, func(i int) vec.Vec { return all[i] })
		}
		return
	}
	saved := g.Arg(tileArg)
	for i, sum := range all {
		g.Store(saved.At(i*size), g.Lanes(), sum)
	}
	rows := max(g.unroll()/vectors, 1)
	for height%rows != 0 {
		rows--
	}
	g.repeat(row, height/rows, rows, func() {
		g.Together(rows*vectors, func(place int) {
			finish(place, func(i int) vec.Vec { return g.Load(saved.At(i*size), g.Lanes()) })
		})
		g.Advance(saved, rows*vectors*each*size)
	})
}
