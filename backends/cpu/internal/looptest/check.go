package looptest

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/backends/reference"
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may override it
		panic(err)
	}
}

// Memory gives each buffer bytes that end at a guard page.
type Memory struct {
	tb      testing.TB
	buffers map[*loop.Buffer][]byte
}

func (m Memory) of(b *loop.Buffer) []byte {
	if m.buffers[b] == nil {
		m.buffers[b] = guard.Bytes(m.tb, b.Bytes())
	}
	return m.buffers[b]
}

// Run runs all the tasks of some specs that have one grid, each task all of them in turn.
func (m Memory) Run(isa vec.ISA, specs ...kernel.Spec) (err error) {
	index := make([]int, 16)
	Each(specs[0].Shape, loop.Span(specs[0].Grid), index, func() {
		for _, s := range specs {
			err = errors.Join(err, m.runTask(isa, s, index[:len(s.Shape)]))
		}
	})
	return err
}

func (m Memory) runTask(isa vec.ISA, s kernel.Spec, index []int) error {
	k, err := kernel.Get(isa, s)
	if err != nil {
		return err
	}
	var offsets []int
	var memory [][]byte
	firsts, _ := s.Bases()
	for _, first := range firsts {
		a := &s.Accesses[first]
		offsets, memory = append(offsets, Place(a, index)*a.Buffer.Unit()), append(memory, m.of(a.Buffer))
	}
	k.Run(loop.Span(len(memory)), offsets, memory, new(kernel.Scratch))
	return nil
}

// A trial frees its memory after each case of a property: a process may have only so many mappings.
type trial struct {
	testing.TB
	t *rapid.T
}

func (t trial) Cleanup(f func()) { t.t.Cleanup(f) }

// Check fails unless, on every instruction set, run leaves in each of l's buffers what l should.
func Check(tb testing.TB, t *rapid.T, l *loop.Loop, run func(vec.ISA, Memory) error) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "data"), 0))
	before, want := map[*loop.Buffer][]byte{}, map[*loop.Buffer][]byte{}
	for _, b := range l.Buffers(nil) {
		data := make([]byte, b.Bytes())
		for i := 0; i < b.Len && b.DType != backends.Uint32; i++ { // a flag starts at zero
			b.DType.Store(data, i, b.DType.Convert(backends.Scalar(random.Int64N(5)-2), backends.Int64))
		}
		before[b], want[b] = data, slices.Clone(data)
	}
	evaluate(l, want)
	for _, isa := range vec.Usable() {
		m := Memory{trial{tb, t}, map[*loop.Buffer][]byte{}}
		for b, data := range before {
			copy(m.of(b), data)
		}
		if err := run(isa, m); err != nil {
			t.Fatalf("%v: %v in %+v", isa, err, l)
		}
		for access, b := range l.Buffers(nil) {
			got, want := m.of(b), want[b]
			for i := range b.Len {
				if x, y := b.DType.Load(got, i), b.DType.Load(want, i); x != y && (!b.DType.IsFloat() || x.Float() != y.Float()) {
					t.Fatalf("%v: element %d of access %d is %#x, not %#x, in %+v", isa, i, access, x, y, l)
				}
			}
		}
	}
}

// Each calls f with every index along some axes of a shape, which it keeps in index.
func Each(shape, axes, index []int, f func()) {
	if len(axes) == 0 {
		f()
		return
	}
	for index[axes[0]] = range shape[axes[0]] {
		Each(shape, axes[1:], index, f)
	}
	index[axes[0]] = 0
}

// Place returns the element that an access has at an index.
func Place(a *loop.Access, index []int) int {
	at := a.Offset
	for axis, i := range index {
		at += i * a.Strides[axis]
	}
	return at
}

// evaluate runs l one index at a time.
func evaluate(l *loop.Loop, memory map[*loop.Buffer][]byte) {
	index, values := make([]int, len(l.Shape)), make([]backends.Scalar, len(l.Code))
	functions := make([]func(a, b, c backends.Scalar) backends.Scalar, len(l.Code))
	for i, in := range l.Code {
		if op, _ := in.Op.Combiner(in.DType); in.Reduces() {
			functions[i] = reference.Elementwise(op, in.DType, in.DType)
		} else if in.Arity > 0 {
			functions[i] = reference.Elementwise(in.Op, l.Code[in.In[in.Arity-1]].DType, in.DType)
		}
	}
	execute := func(late bool) {
		for i := range l.Code {
			in := &l.Code[i]
			switch x, y := values[in.In[0]], values[in.In[1]]; {
			case in.Op == backends.Input:
				a := &l.Accesses[in.Access]
				values[i] = in.DType.Load(memory[a.Buffer], Place(a, index))
			case in.Op == backends.Constant:
				values[i] = in.Value
			case !in.Reduces():
				values[i] = functions[i](x, y, values[in.In[2]])
			case late:
			case in.Op == backends.Contract:
				values[i] = backends.FloatScalar(values[i].Float() + x.Float()*y.Float())
			default:
				values[i] = functions[i](values[i], x, 0)
			}
		}
		for _, s := range l.Sinks {
			if a := &l.Accesses[s.Access]; s.Late == late && !s.Require {
				a.Buffer.DType.Store(memory[a.Buffer], Place(a, index), values[s.Value])
			} else if s.Late == late && values[s.Value] == 0 {
				a.Buffer.DType.Store(memory[a.Buffer], a.Offset, 1)
			}
		}
	}
	reduced := l.Axes(true)
	Each(l.Shape, l.Axes(false), index, func() {
		for i, in := range l.Code {
			_, values[i] = in.Op.Combiner(in.DType)
		}
		Each(l.Shape, reduced, index, func() { execute(false) })
		execute(true)
	})
}
