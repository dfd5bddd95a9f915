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
	last       int     // the axis that vectors run along
	lanes      int     // how many indices a vector covers
	invariants []value // the values that are the same at every index
	reductions []int   // the instructions that reduce
}

func generate(b *vec.Builder, s task) ([]byte, error) {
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
	switch {
	case s.Rows > 0:
		g.product(s.Rows)
	case s.Across:
		g.hoist()
		g.squares()
	case s.Reduced[g.last]:
		g.hoist()
		g.horizontal()
	default:
		g.hoist()
		g.vertical()
	}
	return b.Finish()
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
	for _, s := range g.Sinks {
		for ; inOrder && done <= s.Value; done++ {
			g.eval(values, done, n)
		}
		switch {
		case s.Late != late:
		case s.Require:
			failed := g.NotMask(values[s.Value].mask)
			if n < g.Lanes() {
				failed = g.AndMask(failed, g.FirstLanes(n))
			}
			g.IfAny(failed, func() { g.SetByte(g.address(s.Access)) })
		default:
			g.store(s.Access, n, values[s.Value])
		}
	}
}

func (g *generator) load(access, n int) value {
	at, d, stride := g.address(access), g.Accesses[access].Buffer.DType, g.stride(access, g.last)
	switch {
	case g.Accesses[access].Buffer.Role == loop.Counter:
		return vector(g.counted(access))
	case d == backends.Bool && stride == 0:
		return mask(g.SplatMask(at))
	case d == backends.Bool:
		return mask(g.LoadMask(at, n))
	case d.Size() < g.Builder.LaneBytes():
		return vector(g.loadNarrow(at, d, stride, n))
	case stride == 0:
		return vector(g.Splat(at))
	}
	return vector(g.Gather(at, stride, n))
}

// loadNarrow widens elements of 4 bytes, which are contiguous or else all the same.
func (g *generator) loadNarrow(at vec.Addr, d backends.DType, stride, n int) vec.Vec {
	load := g.LoadInt32
	if d.IsFloat() {
		load = g.LoadFloat32
	}
	if stride != 0 {
		return load(at, n)
	}
	v := load(at, 1)
	for width := 1; width < n; width *= 2 {
		v, _ = g.Interleave(v, v)
	}
	return v
}

func (g *generator) store(access, n int, v value) {
	at, d := g.address(access), g.Accesses[access].Buffer.DType
	switch {
	case d == backends.Bool:
		g.StoreMask(at, n, v.mask)
	case d.Size() == g.Builder.LaneBytes():
		g.Scatter(at, g.stride(access, g.last), n, v.vec)
	case d.IsFloat():
		g.StoreFloat32(at, n, v.vec)
	default:
		g.StoreInt32(at, n, v.vec)
	}
}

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

// squares emits a loop over squares of the last two axes. A load that runs down the square is
// transposed in registers.
func (g *generator) squares() {
	across := g.last - 1
	g.nest(loop.Span(across), func() {
		g.blocks(across, g.Shape[across], g.lanes, func(height int) {
			g.blocks(g.last, g.Shape[g.last], g.lanes, func(width int) {
				rows := make([][]value, height)
				for r := range rows {
					rows[r] = g.values()
				}
				for i, in := range g.Code {
					if in.Op == backends.Input && Transposed(g.Accesses[in.Access], across, g.last) {
						for r, v := range g.loadTransposed(in.Access, height, width)[:height] {
							rows[r][i] = vector(v)
						}
					}
				}
				for r, values := range rows {
					g.at(across, r, func() { g.sink(values, width, false) })
				}
			})
		})
	})
}

// Transposed reports whether a load would be transposed in squares over these two axes.
func Transposed(a loop.Access, across, last int) bool {
	return a.Strides[across] == 1 && a.Strided(last)
}

// loadTransposed returns the rows of a square, by shuffling its columns perfectly log2(lanes) times.
func (g *generator) loadTransposed(access, height, width int) []vec.Vec {
	vs := slices.Repeat([]vec.Vec{g.Const(0)}, g.lanes)
	for column := range width {
		g.at(g.last, column, func() { vs[column] = g.Builder.Load(g.address(access), height) })
	}
	for n := 1; n < g.lanes; n *= 2 {
		shuffled := make([]vec.Vec, g.lanes)
		for i := range g.lanes / 2 {
			shuffled[2*i], shuffled[2*i+1] = g.Interleave(vs[i], vs[i+g.lanes/2])
		}
		vs = shuffled
	}
	return vs
}
