// Package irregular has the CPU's kernels for the primitives that are not loops over strided
// memory: those that index, sort, scan or draw. They are typed Go, cut into tasks, with generated code for the longest loops.
package irregular

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
)

// MaxOperands is the most operands that a kernel has, its result included.
const MaxOperands = 4

// Args are a step's operands and then its result: some memory, and the element that each starts at.
type Args struct {
	Memory [MaxOperands][]byte
	Start  places
}

// places has a position or a stride, in elements, for each operand.
type places [MaxOperands]int

// Scratch is the working memory of one goroutine.
type Scratch struct {
	kernel.Scratch
	offsets places
	memory  [MaxOperands][]byte
	records []record
	totals  [maxScanWidth * 8]byte
	rows    rowList
	part    int // of the rows of a scatter
	indices [maxRun]int64
	run     [maxRun * 8]byte
}

var inOrder = places{0, 1, 2, 3}

// call runs generated code. An argument that has no memory is just its offset.
func (s *Scratch) call(k *kernel.Kernel, memory [MaxOperands][]byte, offsets places) {
	s.memory, s.offsets = memory, offsets
	k.Run(inOrder[:], s.offsets[:], s.memory[:], &s.Scratch)
	clear(s.memory[:])
}

// A Kernel is tasks that can run in any order.
type Kernel struct {
	Tasks int
	Do    func(task int, args *Args, s *Scratch)
}

// taskLen is about how many elements one task handles.
const taskLen = 1 << 13

// Has reports whether there is a kernel for a primitive, given the type of its first operand, or
// of its result if that operand is not data. Its operands may have any strides.
func Has(op backends.Primitive, d backends.DType) bool {
	switch op {
	case backends.Gather, backends.Scatter:
		return true
	case backends.Random, backends.ScatterAdd, backends.ArgSort, backends.CumSum, backends.CumProd:
		return d == backends.Float32 || d == backends.Float64 || d == backends.Int32 || d == backends.Int64
	}
	return false
}

// New returns the kernel of a step for which [Has] is true.
func New(isa vec.ISA, s *fuse.Step) (Kernel, error) {
	op, d := s.Node.Op, s.DataType()
	if op == backends.Gather || op == backends.Scatter {
		return [...]func(vec.ISA, *fuse.Step) (Kernel, error){1: moving[uint8], 2: moving[uint16], 4: moving[uint32], 8: moving[uint64]}[d.Size()](isa, s)
	}
	switch d {
	case backends.Float32:
		return calculator[float32, float64](isa, s)
	case backends.Float64:
		return calculator[float64, float64](isa, s)
	case backends.Int32:
		return calculator[int32, int64](isa, s)
	}
	return calculator[int64, int64](isa, s)
}

type number interface {
	float32 | float64 | int32 | int64
}

func moving[T any](isa vec.ISA, s *fuse.Step) (Kernel, error) {
	if s.Node.Op == backends.Gather {
		return gather[T](isa, s)
	}
	return scatter(isa, s, put[T], copyRow[T])
}

// calculator returns a kernel on elements of type T, which add up in type Wide.
func calculator[T, Wide number](isa vec.ISA, s *fuse.Step) (Kernel, error) {
	switch s.Node.Op {
	case backends.Random:
		return random[T](isa, s)
	case backends.ScatterAdd:
		return scatter(isa, s, add[T], addRow[T])
	case backends.ArgSort:
		return argSort[T](s)
	}
	return scan[T, Wide](isa, s)
}
