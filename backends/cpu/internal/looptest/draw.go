// Package looptest draws random loops, and checks ways of running them against a naive evaluation.
// All data are small integers, so that float results are exact in any order of addition.
package looptest

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

type drawer struct {
	*rapid.T
	l *loop.Loop
	d backends.DType
}

func pick[V any](t *rapid.T, values ...V) V { return rapid.SampledFrom(values).Draw(t, "") }

// Plain draws an elementwise loop over a shape, a cast, or a reduction.
func Plain(t *rapid.T, shape []int) *loop.Loop {
	types := []backends.DType{backends.Float32, backends.Float64, backends.Int32, backends.Int64, backends.Int16}
	g := drawer{t, loop.New(shape), pick(t, types...)}
	all := loop.Span(len(shape))
	kind := pick(t, "map", "reduce", "reduce", "cast")
	if kind == "cast" {
		types = append(types, backends.Float16, backends.BFloat16)
		g.d = pick(t, types...)
		g.sink(g.apply(backends.Cast, pick(t, append(types, backends.Bool)...), g.load(g.d, all)), all, false)
		return g.l
	}
	value, test := g.expression(g.load(g.d, all), all)
	if pick(t, false, true) {
		g.require(test, false)
	}
	if kind == "map" || pick(t, false, true) {
		g.sink(pick(t, value, test), all, false)
	}
	if kind == "reduce" {
		for axis := range shape {
			g.l.Reduced[axis] = pick(t, false, true)
		}
		g.l.Reduced[pick(t, all...)] = true
		for range pick(t, 1, 2) {
			g.epilogue(g.apply(pick(t, backends.ReduceSum, backends.ReduceMax, backends.ReduceMin), g.d, value))
		}
		if pick(t, false, true) {
			g.sink(g.apply(pick(t, backends.ReduceMax, backends.ReduceMin), backends.Bool, test), g.l.Axes(false), true)
		}
	}
	return g.l.Prune(loop.All)
}

// Product draws a product with an epilogue, over the axes batch, rows, two of depth, and columns.
// If packed, the second factor is contiguous along the columns, as a kernel needs it.
func Product(t *rapid.T, shape [5]int, packed bool) *loop.Loop {
	g := drawer{t, loop.New(shape[:]), pick(t, backends.Float32, backends.Float64)}
	g.l.Reduced[2], g.l.Reduced[3] = true, true
	b := loop.Dense(g.d, g.l.Shape, []int{0, 2, 3, 4})
	if !packed {
		b = g.access(g.d, pick(t, []int{0, 2, 3, 4}, []int{2, 3, 4}))
	}
	value := g.apply(backends.Contract, g.d, g.l.Load(g.access(g.d, []int{0, 1, 2, 3})), g.l.Load(b))
	bias := g.l.Load(loop.Dense(g.d, g.l.Shape, pick(t, []int{4}, []int{1}, []int{0, 1, 4})))
	for _, v := range []int{g.apply(backends.Add, g.d, value, bias), g.apply(backends.Less, backends.Bool, value, bias)} {
		to := loop.Dense(g.l.Code[v].DType, g.l.Shape, []int{0, 1, 4})
		g.l.Sinks = append(g.l.Sinks, loop.Sink{Value: v, Access: g.l.Use(to), Late: true})
	}
	seldom := g.apply(backends.Equal, backends.Bool, value, g.l.Add(loop.Instr{Op: backends.Constant, DType: g.d, Value: backends.FloatScalar(pick(t, 0.0, 7, 40))}))
	g.require(g.apply(backends.Not, backends.Bool, seldom), true)
	return g.l
}

func (g drawer) apply(op backends.Primitive, d backends.DType, operands ...int) int {
	return g.l.Add(loop.Apply(op, d, operands...))
}

// access lays out these axes of a new buffer, perhaps transposed, with gaps, or backwards.
func (g drawer) access(d backends.DType, axes []int) loop.Access {
	if len(axes) > 1 && pick(g.T, false, true) {
		axes = rapid.Permutation(axes).Draw(g.T, "order")
	}
	a := loop.Dense(d, g.l.Shape, axes)
	gap := pick(g.T, 1, 1, 1, 1, 2, 3)
	for axis := range a.Strides {
		a.Strides[axis] *= gap * pick(g.T, 1, 1, 1, 1, 1, -1)
	}
	low, high := a.Extent(g.l.Shape)
	a.Offset, a.Buffer.Len = -low, high-low
	return a
}

// load reads a new buffer, which may be broadcast along some of the axes.
func (g drawer) load(d backends.DType, axes []int) int {
	return g.l.Load(g.access(d, slices.DeleteFunc(slices.Clone(axes), func(int) bool { return pick(g.T, false, false, false, true) })))
}

func (g drawer) sink(value int, axes []int, late bool) {
	g.l.Sinks = append(g.l.Sinks, loop.Sink{Value: value, Access: g.l.Use(g.access(g.l.Code[value].DType, axes)), Late: late})
}

func (g drawer) require(test int, late bool) {
	g.l.Sinks = append(g.l.Sinks, loop.Sink{Value: test, Access: g.l.Use(g.access(backends.Uint32, nil)), Late: late, Require: true})
}

// expression returns a number and a bool that depend on x.
func (g drawer) expression(x int, axes []int) (value, test int) {
	y := g.load(g.d, axes)
	value = g.apply(pick(g.T, backends.Add, backends.Sub, backends.Mul, backends.Max, backends.Min), g.d, x, y)
	limit := g.l.Add(loop.Instr{Op: backends.Constant, DType: g.d, Value: g.d.Convert(pick[backends.Scalar](g.T, 0, 9), backends.Int64)})
	test = g.apply(pick(g.T, backends.Less, backends.LessEqual, backends.Equal), backends.Bool, value, limit)
	if pick(g.T, false, false, true) {
		test = g.apply(pick(g.T, backends.And, backends.Or), backends.Bool, test, g.load(backends.Bool, axes))
	}
	if pick(g.T, false, true) {
		value = g.apply(backends.Where, g.d, test, g.apply(pick(g.T, backends.Neg, backends.Abs), g.d, value), y)
	}
	return value, test
}

func (g drawer) epilogue(total int) {
	kept := g.l.Axes(false)
	if pick(g.T, false, true) {
		total, _ = g.expression(total, kept)
	}
	g.sink(total, kept, true)
}
