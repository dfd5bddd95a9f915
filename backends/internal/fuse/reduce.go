package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// reduce reduces x to type t, along the axes where t's shape has size 1.
func (f *fuser) reduce(op backends.Primitive, t backends.Type, x tensor) tensor {
	switch {
	case x.Len() == 0:
		_, identity := op.Combiner(t.DType)
		return constant(t, identity)
	case x.Len() == t.Len():
		return x
	case isHalf(t.DType):
		return f.cast(f.reduce(op, widened(t), f.widen(x)), t.DType)
	}
	x, _ = f.inlinable(x, f.classOf(op, t.DType, t.DType))
	l := x.Clone()
	total := loop.Apply(op, t.DType, x.value)
	if f.nodes[f.current].Op == backends.Contract {
		total.Value = loop.Fused
	}
	return f.finishReduction(l, l.Add(total), t, x.order())
}

// finishReduction stores the result of a reduction and emits its loop, both in this order.
func (f *fuser) finishReduction(l *loop.Loop, result int, t backends.Type, order []int) tensor {
	for axis, size := range l.Shape {
		l.Reduced[axis] = size != t.Shape[axis]
	}
	to := loop.Dense(t.DType, t.Shape, slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return l.Reduced[axis] }))
	l.Sinks = []loop.Sink{{Value: result, Access: l.Use(to), Late: true}}
	f.emit(l.Reorder(order))
	return owned(Operand{t, to})
}
