package kernel

// unroll returns how many vectors one turn of the innermost loop covers.
func (g *generator) unroll() int {
	size := g.Cost() + len(g.Accesses)
	if g.chained() {
		return max(min(384/size, 8, 16/max(len(g.reductions), 1)), 1)
	}
	return min(max(48/size, 1), 4)
}

// chained reports whether the code has long chains of instructions that wait for one another, and
// enough vectors to repay working on several together.
func (g *generator) chained() bool {
	const minCost, minVectors = 20, 16
	return g.Cost() >= minCost && g.Len() >= minVectors*g.lanes
}

// together is like vectors, but mixes the instructions for all the vectors, if they are chained.
func (g *generator) together(length int, body func(i, n int)) {
	if !g.chained() {
		g.vectors(g.last, length, g.lanes, body)
		return
	}
	g.Together(ceilDiv(length, g.lanes), func(i int) {
		g.at(g.last, i*g.lanes, func() { body(i, min(g.lanes, length-i*g.lanes)) })
	})
}

// vertical emits a loop whose last axis is kept: each lane has results of its own.
func (g *generator) vertical() {
	kept := g.Axes(false)
	g.nest(kept[:len(kept)-1], func() {
		g.blocks(g.last, g.Shape[g.last], g.unroll()*g.lanes, func(width int) {
			g.fetchSome(g.fetchers, max(g.Count(kept)/g.Shape[g.last]*(g.Shape[g.last]/width), 1))
			totals := g.reduce(g.levels(g.Axes(true)), 1, ceilDiv(width, g.lanes), func(totals []accumulators) {
				g.together(width, func(i, n int) { g.element(totals[i], n, false) })
			})
			g.together(width, func(i, n int) { g.finish(totals[i], n) })
		})
	})
}

// horizontal emits a loop whose last axis is reduced: the lanes are combined at the end.
func (g *generator) horizontal() {
	if g.hasShortRows() {
		g.shortRows()
		return
	}
	g.nest(g.Axes(false), func() { g.finish(g.fold(g.rowTotals()), 1) })
}

// rowTotals emits the work along the reduced axes, the last among them, and returns the sets of accumulators.
func (g *generator) rowTotals() []accumulators {
	reduced, length := g.Axes(true), g.Shape[g.last]
	count := min(g.unroll(), ceilDiv(length, g.lanes))
	size := count * g.lanes
	block := func(totals []accumulators, width int) {
		g.together(width, func(i, n int) { g.element(totals[i], n, g.lanes > 1) })
	}
	return g.reduce(g.levels(reduced[:len(reduced)-1]), length/size+1, count, func(totals []accumulators) {
		g.accumulate([]level{{g.last, length / size, size}}, 1, totals, func(totals []accumulators) { block(totals, size) })
		g.at(g.last, length/size*size, func() { block(totals, length%size) })
	})
}

// element emits the work at n indices. With pad, lanes past them must not count in the totals.
func (g *generator) element(totals accumulators, n int, pad bool) {
	values := g.values()
	for r, i := range g.reductions {
		v := g.widenBool(i, g.eval(values, g.Code[i].In[0], n))
		if pad && n < g.Lanes() {
			v = g.Select(g.FirstLanes(n), v, g.identity(i))
		}
		g.Set(totals[r], g.combine(i, totals[r], v))
	}
	g.sink(values, n, false)
}

// finish emits the late work at n indices.
func (g *generator) finish(totals accumulators, n int) {
	values := g.values()
	for r, i := range g.reductions {
		values[i] = cast(g.Builder, g.totalType(i), g.Code[i].DType, vector(totals[r]))
	}
	g.sink(values, n, true)
}
