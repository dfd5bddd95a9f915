package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// Combining the lanes of a short row takes longer than the row, and leaves one number for the late work.
// So a vector's worth of rows are combined together, into a vector that has a lane for each.

const maxShortRow = 8 // vectors

// hasShortRows reports whether a loop that reduces its last axis alone is best emitted by shortRows.
func (g *generator) hasShortRows() bool {
	row := g.last - 1
	return row >= 0 && len(g.Axes(true)) == 1 && g.lanes > 1 && g.Shape[row] >= g.lanes &&
		g.Shape[g.last] > 1 && g.Shape[g.last] <= maxShortRow*g.lanes &&
		len(g.reductions)*g.lanes <= tileVectors && !slices.ContainsFunc(g.Accesses, func(a loop.Access) bool {
		narrow := a.Buffer.DType.Size() < g.LaneBytes()
		return a.Strides[g.last] == 0 && a.Strides[row] != 0 && (a.Buffer.Role == loop.Counter || narrow && a.Strides[row] != 1)
	})
}

func (g *generator) shortRows() {
	row, size := g.last-1, g.vectorBytes()
	together := 1
	if g.chained() {
		together = max(g.unroll()*g.lanes/g.Shape[g.last], 1)
	}
	g.nest(loop.Span(row), func() {
		g.blocks(row, g.Shape[row], g.lanes, func(rows int) {
			saved := g.Arg(tileArg)
			g.blocks(row, rows, together, func(count int) {
				g.Together(count, func(r int) {
					g.at(row, r, func() {
						for i, total := range g.merged(g.rowTotals()) {
							g.Store(saved.At((i*g.lanes+r)*size), g.Lanes(), total)
						}
					})
				})
				g.Advance(saved, count*size)
			})
			totals, saved := make(accumulators, len(g.reductions)), g.Arg(tileArg)
			for i, reduction := range g.reductions {
				totals[i] = g.FoldEach(func(r int) vec.Vec { return g.Load(saved.At((i*g.lanes+min(r, rows-1))*size), g.Lanes()) },
					func(x, y vec.Vec) vec.Vec { return g.combine(reduction, x, y) })
			}
			g.last = row // the vectors of the late work run along the rows
			g.finish(totals, rows)
			g.last = row + 1
		})
	})
}
