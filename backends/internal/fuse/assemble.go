package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// The primitives here make a new buffer, and fill it part by part.

func (f *fuser) pad(n *backends.Node, x, fill tensor) tensor {
	y := Operand{n.Type, loop.Dense(n.DType, n.Shape, x.order())}
	inside, shape := y.Access, slices.Clone(n.Shape)
	for axis, size := range x.Shape {
		border := func(start, length int) {
			part := inside
			part.Offset += start * part.Strides[axis]
			shape[axis] = length
			if (backends.Type{Shape: shape}).Len() > 0 {
				f.emit(f.broadcast(fill, slices.Clone(shape)).storing(part))
			}
		}
		before, after := n.Attr[2*axis], n.Attr[2*axis+1]
		border(0, before)
		border(before+size, after)
		inside.Offset += before * inside.Strides[axis]
		shape[axis] = size
	}
	f.emit(x.storing(inside))
	return stored(y)
}

func (f *fuser) concat(n *backends.Node, pieces []tensor) tensor {
	largest := slices.MaxFunc(pieces, func(a, b tensor) int { return a.Len() - b.Len() })
	y := Operand{n.Type, loop.Dense(n.DType, n.Shape, largest.order())}
	part, axis := y.Access, n.Attr[0]
	for _, x := range pieces {
		f.emit(x.storing(part))
		part.Offset += x.Shape[axis] * part.Strides[axis]
	}
	return stored(y)
}

func (f *fuser) unslice(n *backends.Node, x, start tensor) tensor {
	if x.Len() == 0 {
		return constant(n.Type, 0)
	}
	y := f.storeIn(constant(n.Type, 0), x.order())
	part := f.sliceStart(start, n.Attr, x.Shape, n.Shape)(y.Access)
	part.Strides, _, _ = backends.View(backends.Slice, n.Attr, n.Shape, part.Strides, x.Shape)
	f.emit(x.storing(part), y.Buffer)
	return stored(y)
}

// overlap writes all the windows at once where they cannot meet. Along axes where they can, it
// adds them up in one pass for each place in the window.
func (f *fuser) overlap(n *backends.Node, x tensor) tensor {
	rank := len(n.Shape)
	order := slices.DeleteFunc(x.order(), func(axis int) bool { return axis >= rank })
	var meeting []int
	for i, w := range backends.ParseWindows(n.Attr) {
		if w.Span() > w.Stride && x.Shape[rank-len(n.Attr)/3+i] > 1 {
			meeting = append(meeting, rank+i)
		}
	}
	y := Operand{n.Type, loop.Dense(n.DType, n.Shape, order)}
	if len(meeting) > 0 || x.Len() != n.Len() {
		f.emit(constant(n.Type, 0).storing(y.Access))
	}
	windows := f.rearrange(stored(y), backends.Windows, n.Attr, x.Shape)
	if len(meeting) == 0 {
		f.emit(x.storing(windows.Accesses[0]), y.Buffer)
		return stored(y)
	}
	x, _ = f.inlinable(x, f.classOf(backends.Add, n.DType, n.DType))
	l := x.Clone()
	sum := l.Add(loop.Apply(backends.Add, n.DType, l.Load(windows.Accesses[0]), x.value))
	l.Store(sum, windows.Accesses[0])
	others := slices.DeleteFunc(loop.Span(len(x.Shape)), func(axis int) bool { return slices.Contains(meeting, axis) })
	others = loop.MemoryOrder(l.Shape, others, windows.Accesses[0])
	for place := range l.Count(meeting) {
		pass := l.Reorder(others)
		for _, axis := range meeting {
			for i, a := range l.Accesses {
				pass.Accesses[i].Offset += place % l.Shape[axis] * a.Strides[axis]
			}
			place /= l.Shape[axis]
		}
		f.emit(pass, y.Buffer)
	}
	return stored(y)
}
