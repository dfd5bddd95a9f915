// Package loop describes fused kernels: a nest of loops around straight-line code that loads
// from and stores to strided memory. Fusion builds loops, and a backend reshapes them to suit its
// hardware and turns them into code.
package loop

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
)

// A Loop runs its code at every index of a shape. Treat one as immutable: the methods that
// reshape it return new ones.
type Loop struct {
	Shape    []int
	Reduced  []bool // the axes that the reductions in Code combine along
	Accesses []Access
	Code     []Instr // each after those that it uses
	Sinks    []Sink
}

// An Instr computes one value. Besides the elementwise primitives and Constant, its Op may be
// Input, which loads Accesses[Access]; a reduction; or Contract, which makes the loop a product.
type Instr struct {
	In     [3]int // indices in Code
	Arity  int
	Access int
	Value  backends.Scalar
	Op     backends.Primitive
	DType  backends.DType
	Origin int32 // the node of the program that it computes, or 0; only profiles use it
}

// Pair is an instruction for processors that multiply bfloat16 two at a time. It rounds two float32
// values to those, and puts them in the place of one. A Contract of such has the Value Paired.
const (
	Pair   backends.Primitive = math.MaxUint8
	Paired backends.Scalar    = 1
)

// Fused is the Value of an Add or a Sub whose second operand is a Mul that need not be rounded first.
// On a ReduceSum of a Mul, it says the same, and that the sum is a Contract, which need be only as accurate as those are.
const Fused backends.Scalar = 1

// Operands returns the indices of the values that the instruction uses.
func (in *Instr) Operands() []int { return in.In[:in.Arity] }

func (in Instr) like(other Instr) bool {
	other.Origin = in.Origin
	return in == other
}

// Reduces reports whether the instruction combines values along the reduced axes.
func (in *Instr) Reduces() bool { return backends.ReduceSum <= in.Op && in.Op <= backends.Contract }

// Load returns the instruction that reads an access.
func Load(d backends.DType, access int) Instr {
	return Instr{Op: backends.Input, DType: d, Access: access}
}

// Apply returns the instruction that applies op to these values.
func Apply(op backends.Primitive, d backends.DType, operands ...int) Instr {
	in := Instr{Op: op, DType: d, Arity: len(operands)}
	copy(in.In[:], operands)
	return in
}

// A Sink is where a value goes.
type Sink struct {
	Value, Access int
	Late          bool // whether it happens once the reductions are done, and may use them
	Require       bool // whether it stores nothing, but sets a uint32 flag if the value is ever false
}

// New returns a loop over a shape, with no code.
func New(shape []int) *Loop { return &Loop{Shape: shape, Reduced: make([]bool, len(shape))} }

// Copy returns the loop that copies one access to another.
func Copy(shape []int, from, to Access) *Loop {
	l := New(shape)
	l.Store(l.Load(from), to)
	return l
}

// Clone returns a copy of l that may be added to. The two share their strides.
func (l *Loop) Clone() *Loop { return l.CloneFor(&Loop{}) }

// CloneFor is like Clone, with room for the code of another loop.
func (l *Loop) CloneFor(guest *Loop) *Loop {
	return &Loop{
		slices.Clone(l.Shape), slices.Clone(l.Reduced),
		withRoom(l.Accesses, len(guest.Accesses)+1), withRoom(l.Code, len(guest.Code)), withRoom(l.Sinks, len(guest.Sinks)+1),
	}
}

func withRoom[T any](s []T, room int) []T { return append(make([]T, 0, len(s)+room), s...) }

// Len returns the number of indices.
func (l *Loop) Len() int { return backends.Type{Shape: l.Shape}.Len() }

// Axes returns, in order, the axes that are reduced or those that are not.
func (l *Loop) Axes(reduced bool) []int {
	axes := make([]int, 0, len(l.Reduced))
	for axis, r := range l.Reduced {
		if r == reduced {
			axes = append(axes, axis)
		}
	}
	return axes
}

// Count returns the number of indices along these axes.
func (l *Loop) Count(axes []int) int {
	n := 1
	for _, axis := range axes {
		n *= l.Shape[axis]
	}
	return n
}

// Product returns the accesses of the two factors, if l has a Contract. The first factor does not
// vary along the last axis, and all sinks are late.
func (l *Loop) Product() (a, b int, ok bool) {
	for _, in := range l.Code {
		if in.Op == backends.Contract {
			return l.Code[in.In[0]].Access, l.Code[in.In[1]].Access, true
		}
	}
	return 0, 0, false
}

// Add appends an instruction, unless the code has its like, and returns its index.
func (l *Loop) Add(in Instr) int {
	for i := range l.Code {
		if known := &l.Code[i]; known.Op == in.Op && known.In == in.In && in.like(*known) {
			return i
		}
	}
	l.Code = append(l.Code, in)
	return len(l.Code) - 1
}

// Use returns the index of an access, which it adds if need be.
func (l *Loop) Use(a Access) int {
	for i := range l.Accesses {
		if l.Accesses[i].Buffer == a.Buffer && a.Equal(l.Accesses[i]) {
			return i
		}
	}
	l.Accesses = append(l.Accesses, a)
	return len(l.Accesses) - 1
}

// Load adds the load of an access, and returns its index.
func (l *Loop) Load(a Access) int { return l.Add(Load(a.Buffer.DType, l.Use(a))) }

// Store adds a sink that stores a value at every index.
func (l *Loop) Store(value int, a Access) {
	l.Sinks = append(l.Sinks, Sink{Value: value, Access: l.Use(a)})
}

// Inline adds the code of another loop, and returns where each of its values went.
// load gives the value that stands for each of its loads.
func (l *Loop) Inline(other *Loop, load func(Access) int) []int {
	at := make([]int, len(other.Code))
	for i, in := range other.Code {
		if in.Op == backends.Input {
			at[i] = load(other.Accesses[in.Access])
			continue
		}
		for j, operand := range in.Operands() {
			in.In[j] = at[operand]
		}
		at[i] = l.Add(in)
	}
	return at
}

// Loads returns the accesses that l reads.
func (l *Loop) Loads() []Access {
	loads := make([]Access, 0, len(l.Accesses))
	for _, in := range l.Code {
		if in.Op == backends.Input {
			loads = append(loads, l.Accesses[in.Access])
		}
	}
	return loads
}

// Buffers appends the buffers that l touches.
func (l *Loop) Buffers(dst []*Buffer) []*Buffer {
	dst = slices.Grow(dst, len(l.Accesses))
	for _, a := range l.Accesses {
		dst = a.Buffers(dst)
	}
	return dst
}

// Bases groups the accesses that stay a fixed distance apart, and so need only one pointer. It
// returns the first access of each group, and the group of each access.
func (l *Loop) Bases() (firsts, groups []int) {
	for i, a := range l.Accesses {
		group := slices.IndexFunc(firsts, func(first int) bool {
			a.Offset = l.Accesses[first].Offset
			return a.Equal(l.Accesses[first])
		})
		if group < 0 {
			group, firsts = len(firsts), append(firsts, i)
		}
		groups = append(groups, group)
	}
	return firsts, groups
}

// Stored appends the buffers that l stores to. Flags do not count.
func (l *Loop) Stored(dst []*Buffer) []*Buffer {
	for _, s := range l.Sinks {
		if !s.Require {
			dst = append(dst, l.Accesses[s.Access].Buffer)
		}
	}
	return dst
}

// All keeps every sink, so that Prune only drops unused code, and sorts the rest.
func All(Sink) bool { return true }

// Prune returns l without the sinks that keep refuses, and without all that only they needed.
func (l *Loop) Prune(keep func(Sink) bool) *Loop {
	pruned := &Loop{l.Shape, l.Reduced, make([]Access, 0, len(l.Accesses)), make([]Instr, 0, len(l.Code)), make([]Sink, 0, len(l.Sinks))}
	at := slices.Repeat([]int{-1}, len(l.Code))
	var visit func(i int) int
	visit = func(i int) int {
		if at[i] < 0 {
			in := l.Code[i]
			for j, operand := range in.Operands() {
				in.In[j] = visit(operand)
			}
			if in.Op == backends.Input {
				in.Access = pruned.Use(l.Accesses[in.Access])
			}
			at[i], pruned.Code = len(pruned.Code), append(pruned.Code, in)
		}
		return at[i]
	}
	for _, s := range l.Sinks {
		if keep(s) {
			s.Value, s.Access = visit(s.Value), pruned.Use(l.Accesses[s.Access])
			pruned.Sinks = append(pruned.Sinks, s)
		}
	}
	return pruned
}

// LaneBytes returns the size of the widest type in the code. It is 0 if there are only bools.
func (l *Loop) LaneBytes() (size int) {
	for _, in := range l.Code {
		size = max(size, LaneBytes(in.DType))
	}
	return size
}

// LaneBytes returns the size of a type, or 0 for bools, which are masks over lanes of any size.
func LaneBytes(d backends.DType) int {
	if d == backends.Bool {
		return 0
	}
	return d.Size()
}

// Operand returns the type of an instruction's last operand, or its own if it has none.
func (l *Loop) Operand(in *Instr) backends.DType {
	if in.Arity == 0 {
		return in.DType
	}
	return l.Code[in.In[in.Arity-1]].DType
}

// Cost estimates the instructions that the arithmetic takes at one index.
func (l *Loop) Cost() int {
	cost := 0
	for _, in := range l.Code {
		switch {
		case in.Op == backends.Input || in.Op == backends.Constant:
		case in.Op == backends.Pow || in.Op == backends.Atan2:
			cost += 60
		case backends.Exp <= in.Op && in.Op <= backends.Cos || in.Op == backends.Rem:
			cost += 20
		case in.Op == backends.Div || in.Op == backends.Sqrt:
			cost += 8
		default:
			cost++
		}
	}
	return cost
}
