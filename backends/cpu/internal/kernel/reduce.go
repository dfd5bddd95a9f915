package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
)

// accumulators has a register for each of a loop's reductions.
type accumulators []vec.Vec

// A level is one loop of a nest: count turns, step indices apart along an axis.
type level struct{ axis, count, step int }

// maxChain is the most floats that are added one after another. Longer sums are sums of sums,
// whose rounding error grows only with the logarithm of their length.
const maxChain = 32

func (g *generator) levels(axes []int) []level {
	levels := make([]level, len(axes))
	for i, axis := range axes {
		levels[i] = level{axis, g.Shape[axis], 1}
	}
	return levels
}

// reduce runs body over the levels with count new sets of accumulators, and returns those.
// Each run of body adds to an accumulator up to weight times.
func (g *generator) reduce(levels []level, weight, count int, body func([]accumulators)) []accumulators {
	totals := make([]accumulators, count)
	for set := range totals {
		for _, i := range g.reductions {
			totals[set] = append(totals[set], g.Var(g.identity(i)))
		}
	}
	g.accumulate(levels, weight, totals, body)
	return totals
}

// accumulate is like reduce, but adds to accumulators that exist.
func (g *generator) accumulate(levels []level, weight int, totals []accumulators, body func([]accumulators)) {
	if len(levels) == 0 {
		body(totals)
		return
	}
	outer, inner := levels[0], levels[1:]
	chain := weight
	for _, l := range inner {
		chain *= l.count
	}
	if outer.count == 1 || chain*outer.count <= maxChain || !g.sumsFloats() {
		g.repeat(outer.axis, outer.count, outer.step, func() { g.accumulate(inner, weight, totals, body) })
		return
	}
	group := max(maxChain/chain, 1)
	for outer.count > group*maxChain {
		group *= maxChain
	}
	g.blocks(outer.axis, outer.count*outer.step, group*outer.step, func(length int) {
		part := append([]level{{outer.axis, length / outer.step, outer.step}}, inner...)
		for set, partial := range g.reduce(part, weight, len(totals), body) {
			for r, i := range g.reductions {
				g.Set(totals[set][r], g.combine(i, totals[set][r], partial[r]))
			}
		}
	})
}

func (g *generator) sumsFloats() bool {
	return slices.ContainsFunc(g.reductions, func(i int) bool {
		return g.Code[i].Op == backends.ReduceSum && g.Code[i].DType.IsFloat()
	})
}

// merged combines sets of accumulators into one.
func (g *generator) merged(totals []accumulators) accumulators {
	all := slices.Clone(totals[0])
	for r, i := range g.reductions {
		for _, set := range totals[1:] {
			all[r] = g.combine(i, all[r], set[r])
		}
	}
	return all
}

// fold combines sets of accumulators, and then their lanes, into the first lane of one set.
func (g *generator) fold(totals []accumulators) accumulators {
	folded := g.merged(totals)
	for r, i := range g.reductions {
		if g.lanes > 1 {
			folded[r] = g.Fold(folded[r], func(x, y vec.Vec) vec.Vec { return g.combine(i, x, y) })
		}
	}
	return folded
}

// totalType returns the type that reduction i accumulates in. Bools do so as integers.
func (g *generator) totalType(i int) backends.DType {
	if d := g.Code[i].DType; d != backends.Bool {
		return d
	}
	return backends.Int32
}

func (g *generator) widenBool(i int, v value) vec.Vec {
	return cast(g.Builder, g.Code[i].DType, g.totalType(i), v).vec
}

func (g *generator) identity(i int) vec.Vec {
	_, identity := g.Code[i].Op.Combiner(g.Code[i].DType)
	return constant(g.Builder, g.totalType(i), identity).vec
}

func (g *generator) combine(i int, x, y vec.Vec) vec.Vec {
	d := g.totalType(i)
	op, _ := g.Code[i].Op.Combiner(d)
	return apply(g.Builder, op, d, d, vector(x), vector(y), value{}).vec
}
