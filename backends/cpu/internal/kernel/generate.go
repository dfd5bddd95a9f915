package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A generator emits the code of one spec.
type generator struct {
	cursor
	last       int        // the axis that vectors run along
	lanes      int        // how many indices a vector covers
	invariants []value    // the values that are the same at every index
	reductions []int      // the instructions that reduce
	fetchers   []fetcher  // of the spec
	held       []vec.Mask // by sink: the lanes in which a Require has held so far
}

func generate(b *vec.Builder, s task) {
	g := &generator{cursor: newCursor(b, s), last: len(s.Shape) - 1, lanes: b.Lanes()}
	g.invariants = make([]value, len(s.Code))
	if !Vectorial(s.Loop, g.last) {
		g.lanes = 1
	}
	for i, in := range s.Code {
		if in.Reduces() {
			g.reductions = append(g.reductions, i)
		}
	}
	g.fetchers = g.startFetches(s.Fetches...)
	g.held = make([]vec.Mask, len(s.Sinks))
	for i, sink := range s.Sinks {
		if sink.Require {
			g.held[i] = b.AllSet()
		}
	}
	g.walk()
	for i, sink := range s.Sinks {
		if sink.Require {
			b.IfAny(b.NotMask(g.held[i]), func() { b.SetByte(g.address(sink.Access)) })
		}
	}
}

// walk emits the work at all indices, in the way that suits the spec.
func (g *generator) walk() {
	switch s := &g.Spec; {
	case s.Rows > 0:
		g.product()
	case s.Dots != Dots{}:
		g.dots()
	case s.Across:
		g.hoist()
		g.squares()
	case g.isLogic():
		g.logic()
	case s.Reduced[g.last]:
		g.hoist()
		g.horizontal()
	default:
		g.hoist()
		g.vertical()
	}
}

// Vectorial reports whether l can use whole vectors along an axis. If not, it takes one element at a time.
func Vectorial(l *loop.Loop, axis int) bool {
	size := max(l.LaneBytes(), 4)
	return !slices.ContainsFunc(l.Accesses, func(a loop.Access) bool { return a.Strided(axis) && a.Buffer.DType.Size() < size })
}

// hoist computes, ahead of all loops, the values that do not vary.
func (g *generator) hoist() {
	for i, in := range g.Code {
		varies := in.Reduces() || slices.ContainsFunc(in.Operands(), func(operand int) bool { return !g.invariants[operand].known })
		if in.Op == backends.Input {
			varies = g.Accesses[in.Access].Distinct(g.Shape) > 1 || g.stores(in.Access)
		}
		if !varies {
			g.eval(g.invariants, i, min(g.lanes, g.Shape[g.last]))
		}
	}
}

func (g *generator) stores(access int) bool {
	return slices.ContainsFunc(g.Sinks, func(s loop.Sink) bool { return s.Access == access })
}

// values returns a table for the values at one position.
func (g *generator) values() []value { return slices.Clone(g.invariants) }

// eval returns value i for n indices at the cursor, emitting what the table does not have yet.
func (g *generator) eval(values []value, i, n int) value {
	if values[i].known {
		return values[i]
	}
	in := &g.Code[i]
	switch in.Op {
	case backends.Input:
		values[i] = g.load(in.Access, n)
	case backends.Constant:
		values[i] = constant(g.Builder, in.DType, in.Value)
	default:
		if in.Value == loop.Fused {
			product, fused := &g.Code[in.In[1]], g.MulAdd
			if in.Op == backends.Sub {
				fused = g.NegMulAdd
			}
			values[i] = vector(fused(g.eval(values, product.In[0], n).vec, g.eval(values, product.In[1], n).vec, g.eval(values, in.In[0], n).vec))
			break
		}
		var operands [3]value
		for j, operand := range in.Operands() {
			operands[j] = g.eval(values, operand, n)
		}
		values[i] = apply(g.Builder, in.Op, g.Operand(in), in.DType, operands[0], operands[1], operands[2])
	}
	return values[i]
}

// sink emits the sinks that are late, or those that are not, for n indices at the cursor.
func (g *generator) sink(values []value, n int, late bool) {
	// A few results wait for all the loads, which spares those a stall where addresses look alike.
	// Many would not fit in the registers, so then the code runs as it is written.
	const fewSinks = 8
	inOrder, done := len(g.Sinks) > fewSinks && !slices.Contains(g.Reduced, true) && !late, 0
	for _, s := range g.Sinks {
		if s.Late == late && !inOrder {
			g.eval(values, s.Value, n)
		}
	}
	for i, s := range g.Sinks {
		for ; inOrder && done <= s.Value; done++ {
			g.eval(values, done, n)
		}
		switch {
		case s.Late != late:
		case s.Require:
			held := values[s.Value].mask
			if n < g.Lanes() {
				held = g.OrMask(held, g.NotMask(g.FirstLanes(n)))
			}
			g.Narrow(g.held[i], held)
		default:
			g.store(s.Access, n, values[s.Value])
		}
	}
}
