package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A class says which instructions can share a loop: those of one class, which is the size of
// their lanes, and those of anyClass.
type class int

const (
	anyClass   class = 0
	aloneClass class = -1
)

func (c class) join(d class) (class, bool) {
	if c == aloneClass || d == aloneClass {
		return aloneClass, false
	}
	return max(c, d), c == d || c == anyClass || d == anyClass
}

func (f *fuser) classOf(op backends.Primitive, operand, result backends.DType) class {
	if !f.Fuses(op, operand, result) {
		return aloneClass
	}
	return f.lanes(max(loop.LaneBytes(operand), loop.LaneBytes(result)))
}

// lanes returns the class of code whose widest type has this size.
func (f *fuser) lanes(bytes int) class {
	if f.Threaded {
		return anyClass
	}
	return class(bytes)
}

func (f *fuser) classOfLoop(l *loop.Loop) class {
	if slices.ContainsFunc(l.Code, func(in loop.Instr) bool { return !f.Fuses(in.Op, l.Operand(&in), in.DType) }) {
		return aloneClass
	}
	return f.lanes(l.LaneBytes())
}

// narrows reports whether a value of type d fills only part of a lane of class c. It is right only
// once it has been stored.
func (c class) narrows(d backends.DType) bool { return d != backends.Bool && d.Size() < int(c) }

// inlinable returns x as an operand of code of class c, with room left in the loop for two more
// operands like it: stored, if it cannot be inlined. It also returns the class of both together.
func (f *fuser) inlinable(x tensor, c class) (tensor, class) {
	joined, ok := c.join(f.classOfLoop(x.Loop))
	if !x.computes() {
		return x, c
	}
	if !ok || len(x.Code) >= maxCode/3 || len(x.Accesses) >= f.MaxAccesses/3 {
		return f.settle(x), c
	}
	return x, joined
}

// settle stores x, for its one user.
func (f *fuser) settle(x tensor) tensor { return owned(f.store(x)) }

func (f *fuser) elementwise(op backends.Primitive, t backends.Type, in ...tensor) tensor {
	last := in[len(in)-1].dtype()
	if op != backends.Cast && isHalf(last) {
		for i, x := range in {
			if f.Threaded && !x.computes() {
				x = f.broadcast(x, t.Shape) // widening each use costs less than a launch that stores it
			}
			in[i] = f.widen(x)
		}
		return f.cast(f.elementwise(op, widened(t), in...), t.DType)
	}
	for i := range in {
		in[i] = f.computeEarly(i, in)
	}
	y, code, accesses := tensor{Loop: loop.New(t.Shape)}, 1, 0
	for _, x := range in {
		code, accesses = code+len(x.Code), accesses+len(x.Accesses)
	}
	y.Code, y.Accesses = make([]loop.Instr, 0, code), make([]loop.Access, 0, accesses)
	own := f.classOf(op, last, t.DType)
	c := own
	operands := make([]int, len(in))
	for i, x := range in {
		if i > 0 && x.Loop == in[i-1].Loop {
			operands[i] = operands[i-1]
			continue
		}
		x, c = f.inlinable(f.broadcast(x, t.Shape), c)
		operands[i], y.fresh = y.Inline(x.Loop, y.Load)[x.value], y.fresh || x.fresh
	}
	y.value = y.Add(loop.Apply(op, t.DType, operands...))
	if own == aloneClass || own.narrows(t.DType) {
		return f.settle(y)
	}
	if t.DType == backends.Bool && t.Len() >= minSavedLen && f.isDraw(f.nodes[f.current].In[0]) {
		return f.drawMask(y)
	}
	return y
}

func (f *fuser) broadcast(x tensor, shape []int) tensor {
	if slices.Equal(x.Shape, shape) {
		return x
	}
	return f.rearrange(x, backends.Expand, nil, shape)
}

// The 16-bit floats are only stored: arithmetic on them is done in float32.
func isHalf(d backends.DType) bool { return d != d.Wide() }

func widened(t backends.Type) backends.Type {
	if isHalf(t.DType) {
		t.DType = backends.Float32
	}
	return t
}

func (f *fuser) widen(x tensor) tensor { return f.cast(x, widened(x.typ()).DType) }

func (f *fuser) cast(x tensor, d backends.DType) tensor {
	if x.dtype() == d {
		return x
	}
	return f.elementwise(backends.Cast, backends.Type{DType: d, Shape: x.Shape}, x)
}
