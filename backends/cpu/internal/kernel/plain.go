package kernel

// unroll returns how many vectors one turn of the innermost loop covers.
func (g *generator) unroll() int {
	size := g.Cost() + len(g.Accesses)
	return min(max(48/size, 1), 4)
}

// vertical emits a loop whose last axis is kept: each lane has results of its own.
func (g *generator) vertical() {
	kept := g.Axes(false)
	g.nest(kept[:len(kept)-1], func() {
		g.blocks(g.last, g.Shape[g.last], g.unroll()*g.lanes, func(width int) {
			totals := g.reduce(g.levels(g.Axes(true)), 1, (width+g.lanes-1)/g.lanes, func(totals []accumulators) {
				g.vectors(g.last, width, g.lanes, func(i, n int) { g.element(totals[i], n, false) })
			})
			g.vectors(g.last, width, g.lanes, func(i, n int) { g.finish(totals[i], n) })
		})
	})
}

// horizontal emits a loop whose last axis is reduced: the lanes are combined at the end.
func (g *generator) horizontal() {
	reduced, length := g.Axes(true), g.Shape[g.last]
	count := min(g.unroll(), (length+g.lanes-1)/g.lanes)
	size := count * g.lanes
	block := func(totals []accumulators, width int) {
		g.vectors(g.last, width, g.lanes, func(i, n int) { g.element(totals[i], n, g.lanes > 1) })
	}
	g.nest(g.Axes(false), func() {
		totals := g.reduce(g.levels(reduced[:len(reduced)-1]), length/size+1, count, func(totals []accumulators) {
			g.accumulate([]level{{g.last, length / size, size}}, 1, totals, func(totals []accumulators) { block(totals, size) })
			g.at(g.last, length/size*size, func() { block(totals, length%size) })
		})
		g.finish(g.fold(totals), 1)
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
