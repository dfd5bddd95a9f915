// Package kernel turns loops into code that runs them: machine code where there is an instruction
// set for it, and an interpreter in plain Go where there is not.
package kernel

import (
	"encoding/binary"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// MaxAccesses is the most accesses that a loop may have.
const MaxAccesses = jit.MaxArgs

// A Spec is a loop, and how to walk it. Vectors run along its last axis.
type Spec struct {
	*loop.Loop
	// Rows is the height of a product's register tile, along the last kept axis but one.
	// The tile is as wide as the last axis.
	Rows int
	// Across says to work in squares over the last two axes, so that loads that are contiguous
	// along the first of them can be transposed in registers. The loop has no reduced axes.
	Across bool
}

// A Kernel runs a spec on any memory.
type Kernel struct {
	code        *jit.Kernel
	interpreter *interpreter
}

// A Scratch is the working memory of one goroutine.
type Scratch struct {
	frame     jit.Frame
	registers []block
}

// maxCached bounds the cache, which is apart from the plans' so that a new plan reuses old code.
// A kernel's pages go when neither the cache nor a plan has it.
const maxCached = 2048

var cache, _ = lru.New[string, *Kernel](maxCached)

// Get returns the kernel for a spec. Only the strides of its accesses matter, and not their starts.
func Get(isa vec.ISA, s Spec) (*Kernel, error) {
	key := s.key(isa)
	if k, ok := cache.Get(key); ok {
		return k, nil
	}
	k := new(Kernel)
	if isa != vec.None && generable(s.Loop) {
		code, err := generate(vec.NewBuilder(isa, max(s.LaneBytes(), 4)), s)
		if err != nil {
			return nil, err
		}
		if k.code, err = jit.Load(code); err != nil {
			return nil, err
		}
	} else {
		k.interpreter = newInterpreter(s.Loop)
	}
	cache.Add(key, k)
	return k, nil
}

// Run runs the kernel. Access i starts offsets[i] bytes into memory[slots[i]], and the caller
// answers for its staying inside that. A counter's memory is nil.
func (k *Kernel) Run(slots, offsets []int, memory [][]byte, s *Scratch) {
	if k.code == nil {
		k.interpreter.run(slots, offsets, memory, s)
		return
	}
	for i, slot := range slots {
		s.frame.Args[i] = address(memory[slot]) + uintptr(offsets[i])
	}
	k.code.Call(&s.frame)
}

// key returns a string that is equal for specs that have the same code.
func (s Spec) key(isa vec.ISA) string {
	key := make([]byte, 0, 256)
	add := func(values ...int) {
		for _, v := range values {
			key = binary.AppendVarint(key, int64(v))
		}
	}
	add(int(isa), s.Rows, bit(s.Across), len(s.Shape), len(s.Accesses), len(s.Code))
	for axis, size := range s.Shape {
		add(size, bit(s.Reduced[axis]))
	}
	for _, a := range s.Accesses {
		add(a.Strides...)
		add(int(a.Buffer.DType), bit(a.Buffer.Role == loop.Counter))
	}
	for _, in := range s.Code {
		add(int(in.Op), int(in.DType), in.Access, in.Arity)
		add(in.Operands()...)
		key = binary.AppendUvarint(key, uint64(in.Value))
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
