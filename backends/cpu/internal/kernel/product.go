package kernel

import "github.com/tapir/tapir/backends/cpu/internal/vec"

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
		g.vectors(g.last, width, g.Lanes(), func(i, n int) { columns[i] = g.Builder.Load(g.address(b), n) })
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
	for r := range sums {
		g.at(row, r, func() {
			g.vectors(g.last, width, g.Lanes(), func(i, n int) { g.finish(sums[r][i:][:1], n) })
		})
	}
}
