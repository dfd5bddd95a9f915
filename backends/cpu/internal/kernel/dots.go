package kernel

import (
	"cmp"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// Dots says how to block a sum of the products of two loads, both contiguous along the last axis. Before that
// axis come at least two kept ones and then at least one reduced one. A block of results stays in registers.
// Its terms share their loads, even those that meet only because a window slides, as in a depthwise convolution.
type Dots struct {
	Rows, Columns int // of a block, along the last two of those kept axes
	Steps         int // how many indices of the last of those reduced axes are taken together
}

// DotFactors returns the accesses of the factors, if all that l does at every index is a fused sum of the product of two loads.
func DotFactors(l *loop.Loop) (a, b int, ok bool) {
	for _, in := range l.Code {
		if !in.Reduces() {
			continue
		}
		term := l.Code[in.In[0]]
		x, y := l.Code[term.In[0]], l.Code[term.In[1]]
		if ok || in.Op != backends.ReduceSum || in.Value != loop.Fused ||
			!in.DType.IsFloat() || term.Op != backends.Mul || x.Op != backends.Input || y.Op != backends.Input {
			return 0, 0, false
		}
		a, b, ok = x.Access, y.Access, true
	}
	return a, b, ok && !slices.ContainsFunc(l.Sinks, func(s loop.Sink) bool { return !s.Late })
}

// dots emits a loop that has Dots.
func (g *generator) dots() {
	row := slices.Index(g.Reduced, true) - 2
	bands := func(axis, most int, body func(size int)) {
		for _, band := range Bands(g.Shape[axis], most) {
			g.at(axis, band.Start, func() { g.repeat(axis, band.Count, band.Height, func() { body(band.Height) }) })
		}
	}
	g.nest(loop.Span(row), func() {
		bands(row, g.Dots.Rows, func(rows int) {
			bands(row+1, g.Dots.Columns, func(columns int) {
				if g.Reduced[g.last] {
					g.dotBlock(row, rows, columns, 1)
					return
				}
				g.blocks(g.last, g.Shape[g.last], g.lanes, func(n int) { g.dotBlock(row, rows, columns, n) })
			})
		})
	})
}

// dotBlock emits one block, each of whose results is n lanes wide.
func (g *generator) dotBlock(row, rows, columns, n int) {
	sums := make([]vec.Vec, rows*columns)
	for i := range sums {
		sums[i] = g.Var(g.Const(0))
	}
	step := g.last - 1
	g.nest(loop.Span(step)[row+2:], func() {
		g.blocks(step, g.Shape[step], g.Dots.Steps, func(steps int) {
			if !g.Reduced[g.last] {
				g.addTerms(g.terms(sums, row, columns, steps), n)
				return
			}
			g.blocks(g.last, g.Shape[g.last], g.lanes, func(n int) { g.addTerms(g.terms(sums, row, columns, steps), n) })
		})
	})
	// The sums go through memory, so that the late work is written out only once.
	saved, size := g.Arg(tileArg), g.vectorBytes()
	g.storeAll(saved.At(0), sums)
	g.repeat(row, rows, 1, func() {
		g.repeat(row+1, columns, 1, func() {
			totals := accumulators{g.Load(saved.At(0), g.Lanes())}
			if g.Reduced[g.last] {
				totals = g.fold([]accumulators{totals})
			}
			g.finish(totals, n)
			g.Advance(saved, size)
		})
	})
}

// A term is the product of what lies at two addresses, and the sum that it belongs to.
type term struct {
	sum     vec.Vec
	factors [2]vec.Addr
}

// terms returns the terms of a block, for some steps from the cursor on.
func (g *generator) terms(sums []vec.Vec, row, columns, steps int) (terms []term) {
	a, b, _ := DotFactors(g.task.Loop)
	for step := range steps {
		for i, sum := range sums {
			at := func(access int) vec.Addr {
				start := g.address(access)
				return start.Ptr.At(start.Offset + i/columns*g.stride(access, row) + i%columns*g.stride(access, row+1) + step*g.stride(access, g.last-1))
			}
			terms = append(terms, term{sum, [2]vec.Addr{at(a), at(b)}})
		}
	}
	return terms
}

// addTerms loads each address once. The factor that has fewer stays in registers, while the other goes by.
func (g *generator) addTerms(terms []term, n int) {
	distinct := [2]map[vec.Addr]bool{{}, {}}
	for _, t := range terms {
		distinct[0][t.factors[0]], distinct[1][t.factors[1]] = true, true
	}
	passing := bit(len(distinct[1]) > len(distinct[0]))
	slices.SortStableFunc(terms, func(s, t term) int { return cmp.Compare(s.factors[passing].Offset, t.factors[passing].Offset) })
	loaded := map[vec.Addr]vec.Vec{}
	for _, t := range terms {
		for _, at := range t.factors {
			if _, ok := loaded[at]; !ok {
				loaded[at] = g.Load(at, n)
			}
		}
		g.Accumulate(t.sum, loaded[t.factors[0]], loaded[t.factors[1]])
	}
}
