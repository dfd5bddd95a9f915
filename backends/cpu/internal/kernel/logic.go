package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A mask has only as many bools as a vector has lanes. Code that has nothing but bools can fill a vector with them.

// isLogic reports whether the loop only combines contiguous bools, and has a vector's worth of them.
func (g *generator) isLogic() bool {
	other := func(in loop.Instr) bool {
		return in.DType != backends.Bool || !slices.Contains([]backends.Primitive{backends.Input, backends.Not, backends.And, backends.Or, backends.Equal}, in.Op)
	}
	return g.Shape[g.last] >= g.vectorBytes() && !slices.ContainsFunc(g.Code, other) && !slices.Contains(g.Reduced, true) &&
		!slices.ContainsFunc(g.Accesses, func(a loop.Access) bool { return a.Strides[g.last] != 1 }) &&
		!slices.ContainsFunc(g.Sinks, func(s loop.Sink) bool { return s.Late })
}

// logic emits such a loop. What is left over goes through masks.
func (g *generator) logic() {
	size, ones := g.vectorBytes(), g.ConstInt(0x01010101)
	g.nest(loop.Span(g.last), func() {
		g.blocks(g.last, g.Shape[g.last], size, func(width int) {
			if width < size {
				g.vectors(g.last, width, g.lanes, func(_, n int) { g.sink(g.values(), n, false) })
				return
			}
			values := make([]vec.Vec, len(g.Code))
			for i, in := range g.Code {
				switch x, y := values[in.In[0]], values[in.In[1]]; in.Op {
				case backends.Input:
					values[i] = g.Load(g.address(in.Access), g.Lanes())
				case backends.Not:
					values[i] = g.Xor(x, ones)
				case backends.And:
					values[i] = g.And(x, y)
				case backends.Or:
					values[i] = g.Or(x, y)
				default:
					values[i] = g.Xor(g.Xor(x, y), ones)
				}
			}
			for _, s := range g.Sinks {
				g.Store(g.address(s.Access), g.Lanes(), values[s.Value])
			}
		})
	})
}
