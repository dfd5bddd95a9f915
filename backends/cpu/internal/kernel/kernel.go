// Package kernel turns loops into code that runs them: machine code where there is an instruction
// set for it, and an interpreter in plain Go where there is not.
package kernel

import (
	"encoding/binary"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// MaxAccesses is the most accesses that a loop may have. If it has vector code, groups count as one.
const MaxAccesses = jit.MaxArgs - 1

// tileArg is the argument that points to room for a tile of sums, of so many vectors, and then for the sums of laps.
const tileArg, tileVectors = MaxAccesses, 64

// MaxLapBytes is the most that the sums of a product with laps may fill, over the axes of its tiles, in whole vectors.
const MaxLapBytes = 16 << 10

// A Spec is a loop, and how to walk it. Vectors run along its last axis.
type Spec struct {
	*loop.Loop
	// Grid is how many of the first axes count tasks. The kernel runs the others.
	Grid int
	// Rows is the height of a product's register tile, along the last kept axis but one.
	// The tile is as wide as the last axis.
	Rows int
	// Lap, unless it is zero, has a product's tiles take turns: each does at most this many steps of the sum,
	// and meanwhile the factors of the next lap are fetched. The result is the same.
	Lap int
	// Across says to work in squares over the last two axes, so that loads that are contiguous
	// along the first of them can be transposed in registers. The loop has no reduced axes.
	Across bool
	// Dots, unless it is zero, blocks a sum of products that is not a product loop.
	Dots Dots
	// Fetches is memory that a product, or a loop whose last axis is kept, asks for, bit by bit, on behalf of later kernels.
	Fetches []Fetch
}

// A Fetch is Rows rows of some cache Lines each. The first starts Skip bytes after an access. In a spec, that is one
// which no code uses and which does not move within a task. Fetching has no effect on results, wherever it is.
type Fetch struct{ Access, Skip, Rows, Stride, Lines int }

// Tasks returns the number of tasks.
func (s Spec) Tasks() int { return s.Count(loop.Span(s.Grid)) }

// A Kernel runs one task of a spec, on any memory.
type Kernel struct {
	code        *jit.Kernel
	interpreter *interpreter
}

// A Scratch is the working memory of one goroutine.
type Scratch struct {
	frame     jit.Frame
	tile      [(tileVectors+1)*align.Line + MaxLapBytes]byte
	registers []block
}

// maxCached bounds the cache, which is apart from the plans' so that a new plan reuses old code.
// A kernel's pages go when neither the cache nor a plan has it.
const maxCached = 2048

var cache, _ = lru.New[string, *Kernel](maxCached)

// A task is what a kernel does: a spec without its grid.
type task struct {
	Spec
	firsts, groups []int // as the whole loop's Bases has them
}

// lead returns how many elements an access lies past the first of its group.
func (t *task) lead(access int) int {
	return t.Accesses[access].Offset - t.Accesses[t.firsts[t.groups[access]]].Offset
}

// Get returns the kernel for a spec. Where each group of its accesses starts is left to Run.
func Get(isa vec.ISA, spec Spec) (*Kernel, error) {
	s := task{Spec: spec}
	s.firsts, s.groups = spec.Bases()
	s.Loop, s.Grid = spec.Reorder(loop.Span(len(spec.Shape))[spec.Grid:]), 0
	if isa != vec.None && generable(s.Loop) {
		return Build(isa, max(s.LaneBytes(), 4), s.key(isa), func(b *vec.Builder) { generate(b, s) })
	}
	return cached(s.key(isa), func() (*Kernel, error) { return &Kernel{interpreter: newInterpreter(s)}, nil })
}

// Build returns the kernel that emit records. It is cached under a name, which must say all that decides its code.
func Build(isa vec.ISA, laneBytes int, name string, emit func(*vec.Builder)) (*Kernel, error) {
	return cached(isa.String()+name, func() (*Kernel, error) {
		b := vec.NewBuilder(isa, laneBytes)
		emit(b)
		code, err := b.Finish()
		if err != nil {
			return nil, err
		}
		k := new(Kernel)
		k.code, err = jit.Load(code)
		return k, err
	})
}

func cached(key string, create func() (*Kernel, error)) (k *Kernel, err error) {
	k, ok := cache.Get(key)
	if ok {
		return k, nil
	}
	if k, err = create(); err != nil {
		return nil, err
	}
	cache.Add(key, k)
	return k, nil
}

// Run runs the kernel. Group i of its accesses, as Loop.Bases has them, starts offsets[i] bytes into
// memory[slots[i]], and the caller answers for its staying inside that. A counter's memory is nil.
func (k *Kernel) Run(slots, offsets []int, memory [][]byte, s *Scratch) {
	if k.code == nil {
		k.interpreter.run(slots, offsets, memory, s)
		return
	}
	for i, slot := range slots {
		s.frame.Args[i] = address(memory[slot]) + uintptr(offsets[i])
	}
	s.frame.Args[tileArg] = (address(s.tile[:]) + align.Line - 1) &^ (align.Line - 1)
	k.code.Call(&s.frame)
}

// Describe appends all that decides what a spec computes, given what its buffers hold. It numbers the
// buffers by their place in a list, to which it adds those that are new.
func (s Spec) Describe(text []byte, isa vec.ISA, buffers *[]*loop.Buffer) []byte {
	whole := task{Spec: s}
	whole.firsts, whole.groups = s.Bases()
	text = append(text, whole.key(isa)...)
	for _, b := range s.Buffers(nil) {
		if !slices.Contains(*buffers, b) {
			*buffers = append(*buffers, b)
		}
		text = appendInts(text, slices.Index(*buffers, b), b.Len, int(b.Role))
	}
	for _, a := range s.Accesses {
		text = appendInts(text, a.Offset, len(a.Shifts))
		for _, shift := range a.Shifts {
			text = appendInts(text, shift.Stride, shift.Limit)
		}
	}
	return text
}

func appendInts(text []byte, values ...int) []byte {
	for _, v := range values {
		text = binary.AppendVarint(text, int64(v))
	}
	return text
}

// key returns a string that is equal for tasks that have the same code.
func (s *task) key(isa vec.ISA) string {
	key := make([]byte, 0, 256)
	add := func(values ...int) { key = appendInts(key, values...) }
	add(int(isa), s.Rows, s.Lap, s.Dots.Rows, s.Dots.Columns, s.Dots.Steps, bit(s.Across), len(s.Shape), len(s.Accesses), len(s.Code))
	for axis, size := range s.Shape {
		add(size, bit(s.Reduced[axis]))
	}
	for i, group := range s.groups {
		add(group, s.lead(i))
	}
	for _, first := range s.firsts {
		a := s.Accesses[first]
		add(a.Strides...)
		add(int(a.Buffer.DType), bit(a.Buffer.Role == loop.Counter))
	}
	for _, in := range s.Code {
		add(int(in.Op), int(in.DType), in.Access, in.Arity)
		add(in.Operands()...)
		key = binary.AppendUvarint(key, uint64(in.Value))
	}
	for _, f := range s.Fetches {
		add(f.Access, f.Skip, f.Rows, f.Stride, f.Lines)
	}
	for _, sink := range s.Sinks {
		add(sink.Value, sink.Access, bit(sink.Late), bit(sink.Require))
	}
	return string(key)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
