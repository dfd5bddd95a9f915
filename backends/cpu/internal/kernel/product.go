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
func (g *generator) product() {
	kept := g.Axes(false)
	row := kept[len(kept)-2]
	g.nest(kept[:len(kept)-2], func() {
		if g.Lap > 0 {
			g.laps(row)
			return
		}
		g.tiles(row, func(int) vec.Vec { return g.Const(0) }, func(sums [][]vec.Vec) { g.epilogue(row, sums, g.sumLast(row, sums, g.Axes(true))) })
	})
}

// tiles emits body for each tile down the rows. Its sums are by row, and then by vector and Contract.
func (g *generator) tiles(row int, start func(i int) vec.Vec, body func(sums [][]vec.Vec)) {
	for _, band := range Bands(g.Shape[row], g.Rows) {
		g.at(row, band.Start, func() {
			g.repeat(row, band.Count, band.Height, func() {
				sums := make([][]vec.Vec, band.Height)
				for r := range sums {
					for i := range g.rowVectors() {
						sums[r] = append(sums[r], g.Var(start(r*g.rowVectors()+i)))
					}
				}
				body(sums)
			})
		})
	}
}

// rowVectors returns how many vectors of sums a row has.
func (g *generator) rowVectors() int {
	return ceilDiv(g.Shape[g.last], g.Lanes()) * len(g.reductions)
}

// A Band is Count tiles of one Height, from row Start on.
type Band struct{ Start, Count, Height int }

// Bands covers rows with as few tiles as their greatest height allows, and as even ones.
func Bands(rows, maxHeight int) [2]Band {
	tiles := ceilDiv(rows, maxHeight)
	height, taller := rows/tiles, rows%tiles
	return [2]Band{{0, taller, height + 1}, {taller * (height + 1), tiles - taller, height}}
}

// steps adds to a tile's sums the products at some indices of the last reduced axis.
func (g *generator) steps(row int, sums [][]vec.Vec, length int) {
	a, _, _ := g.Product()
	accumulate := g.Accumulate
	if g.Code[g.reductions[0]].Value == loop.Paired {
		accumulate = g.AccumulatePairs
	}
	element := func(r int) (x vec.Vec) {
		g.at(row, r, func() { x = g.Splat(g.address(a)) })
		return x
	}
	column := func(i int) (y vec.Vec) {
		first := i / len(g.reductions) * g.Lanes()
		n := min(g.Shape[g.last]-first, g.Lanes())
		back := g.overlap(n)
		g.at(g.last, first-back, func() { y = g.Load(g.address(g.Factor(g.reductions[i%len(g.reductions)], 1)), back+n) })
		return y
	}
	step := func(int, int) {
		if height, width := len(sums), len(sums[0]); height*width+width < g.Registers() {
			cross(width, column, height, element, func(i, r int, y, x vec.Vec) { accumulate(sums[r][i], x, y) })
		} else {
			cross(height, element, width, column, func(r, i int, x, y vec.Vec) { accumulate(sums[r][i], x, y) })
		}
	}
	inner, unroll := g.last-1, 2
	if g.Shape[inner] == 3 {
		unroll = 3
	}
	g.blocks(inner, length, unroll, func(length int) { g.vectors(inner, length, 1, step) })
}

// cross pairs each of some vectors that stay in registers with each of some that pass through one.
func cross(staying int, stay func(int) vec.Vec, passing int, pass func(int) vec.Vec, pair func(i, j int, stays, passes vec.Vec)) {
	held := make([]vec.Vec, staying)
	for i := range held {
		held[i] = stay(i)
	}
	for j := range passing {
		passes := pass(j)
		for i, stays := range held {
			pair(i, j, stays, passes)
		}
	}
}

// overlap returns by how many columns a vector of n starts early, so as to be whole: a tile has no register to spare for a mask.
func (g *generator) overlap(n int) int {
	if g.Shape[g.last] < g.Lanes() || g.LoadsPlainly(n) {
		return 0
	}
	return g.Lanes() - n
}

// sumLast emits the sum along some reduced axes, which the late work follows. It returns the accesses of that work
// which it had no time to prefetch.
func (g *generator) sumLast(row int, sums [][]vec.Vec, reduced []int) (far []int) {
	height := len(sums)
	inner, sum := reduced[len(reduced)-1], func(length int) { g.steps(row, sums, length) }
	far = g.farAccesses(row)
	if part := g.Shape[inner] / height &^ 1; len(far)+len(g.Fetches) > 0 && len(reduced) == 1 && part >= minPrefetchedDepth {
		g.sumAndPrefetch(row, height, part, far, sum)
		return nil
	}
	g.fetchSome(g.fetchers, max(g.Count(g.Axes(false))/g.Shape[g.last]/height, 1))
	g.nest(reduced[:len(reduced)-1], func() { sum(g.Shape[inner]) })
	return far
}

// maxUnrolledEpilogue is the most instructions that a tile's late work is written out in.
const maxUnrolledEpilogue = 160

// epilogue emits the late work on a tile, and prefetches the next tile of some accesses. If that
// work is long, the sums go through memory and the code for a few rows serves for all: it is
// quicker to generate, and leaves room in the instruction cache.
func (g *generator) epilogue(row int, sums [][]vec.Vec, prefetched []int) {
	each, all := len(g.reductions), slices.Concat(sums...)
	height, vectors, size := len(sums), len(sums[0])/each, g.vectorBytes()
	for i, sum := range all {
		if back := g.overlap(min(g.Shape[g.last]-i/each%vectors*g.Lanes(), g.Lanes())); back > 0 {
			all[i] = g.ShiftLanes(sum, back)
		}
	}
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
	g.storeAll(saved.At(0), all)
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
