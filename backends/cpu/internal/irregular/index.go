package irregular

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
)

// A mapping is a gather or a scatter: elements move between a walked operand and one that an
// index looks up.
type mapping struct {
	sheets
	looked, walked int
	lookStride     int
	wide           bool
	rows           bool // whether one index moves a whole contiguous run
}

const indexOperand = 1

func newMapping(s *fuse.Step, looked, walked int) *mapping {
	m := &mapping{looked: looked, walked: walked}
	m.sheets, m.lookStride = sheetsOf(s, s.In[indexOperand].Shape, looked)
	across := m.across.strides
	m.rows = m.across.len >= 8 && across[indexOperand] == 0 && across[looked] == 1 && across[walked] == 1
	m.wide = m.rows || m.sheets.wide(walked)
	return m
}

// A mover moves each element of walked from or to looked[start + i×step + index[i]×stride].
// Small functions of slices like these compile to far tighter loops than any that took strides for all.
type mover[T any] func(walked []T, index []int64, looked []T, start, step, stride int)

func take[T any](walked []T, index []int64, looked []T, start, step, stride int) {
	if step == 0 && stride == 1 {
		walked, index = takeFours(walked, index, looked[start:])
	}
	for i, j := range index[:len(walked)] {
		walked[i], start = looked[start+int(j)*stride], start+step
	}
}

func put[T any](walked []T, index []int64, looked []T, start, step, stride int) {
	if step == 0 && stride == 1 {
		walked, index = putFours(walked, index, looked[start:])
	}
	for i, j := range index[:len(walked)] {
		looked[start+int(j)*stride], start = walked[i], start+step
	}
}

func add[T number](walked []T, index []int64, looked []T, start, step, stride int) {
	if step == 0 && stride == 1 {
		walked, index = addFours(walked, index, looked[start:])
	}
	for i, j := range index[:len(walked)] {
		looked[start+int(j)*stride] += walked[i]
		start += step
	}
}

// The next three move four elements at a time, within one contiguous line, and return what is left.

func takeFours[T any](walked []T, index []int64, line []T) ([]T, []int64) {
	index, i := index[:len(walked)], 0
	for ; i < len(walked)-3; i += 4 {
		w, at := (*[4]T)(walked[i:i+4]), (*[4]int64)(index[i:i+4])
		w[0] = line[at[0]]
		w[1] = line[at[1]]
		w[2] = line[at[2]]
		w[3] = line[at[3]]
	}
	return walked[i:], index[i:]
}

func putFours[T any](walked []T, index []int64, line []T) ([]T, []int64) {
	index, i := index[:len(walked)], 0
	for ; i < len(walked)-3; i += 4 {
		w, at := (*[4]T)(walked[i:i+4]), (*[4]int64)(index[i:i+4])
		line[at[0]] = w[0]
		line[at[1]] = w[1]
		line[at[2]] = w[2]
		line[at[3]] = w[3]
	}
	return walked[i:], index[i:]
}

func addFours[T number](walked []T, index []int64, line []T) ([]T, []int64) {
	index, i := index[:len(walked)], 0
	for ; i < len(walked)-3; i += 4 {
		w, at := (*[4]T)(walked[i:i+4]), (*[4]int64)(index[i:i+4])
		line[at[0]] += w[0]
		line[at[1]] += w[1]
		line[at[2]] += w[2]
		line[at[3]] += w[3]
	}
	return walked[i:], index[i:]
}

// maxRun is how many elements that lie apart are put side by side for a mover.
const maxRun = 256

// sideBySide returns n elements that lie step apart, in room if they have to be copied.
func sideBySide[T any](all []T, start, step, n int, room []T) []T {
	if step == 1 {
		return all[start:][:n]
	}
	for i := range room[:n] {
		room[i], start = all[start], start+step
	}
	return room[:n]
}

// move returns the work on one sheet. A gather's result is row-major, so it is never one that has to be copied.
func move[T any](m *mapping, elements mover[T]) func(sheet, *Args, *Scratch) {
	return func(s sheet, args *Args, scratch *Scratch) {
		index := kernel.Elements[int64](args.Memory[indexOperand])
		walked, looked := kernel.Elements[T](args.Memory[m.walked]), kernel.Elements[T](args.Memory[m.looked])
		between, within := s.runs(m.wide)
		atStep, walkedStep, lookedStep := within.strides[indexOperand], within.strides[m.walked], within.strides[m.looked]
		if within.len == 1 {
			atStep, walkedStep = 1, 1
		}
		at, w, l := s.start[indexOperand], s.start[m.walked], s.start[m.looked]
		for range between.len {
			if atStep == 1 && walkedStep == 1 {
				elements(walked[w:][:within.len], index[at:], looked, l, lookedStep, m.lookStride)
			} else {
				for i := 0; i < within.len; i += maxRun {
					n := min(maxRun, within.len-i)
					elements(sideBySide(walked, w+i*walkedStep, walkedStep, n, kernel.Elements[T](scratch.run[:])),
						sideBySide(index, at+i*atStep, atStep, n, scratch.indices[:]), looked, l+i*lookedStep, lookedStep, m.lookStride)
				}
			}
			at, w, l = at+between.strides[indexOperand], w+between.strides[m.walked], l+between.strides[m.looked]
		}
	}
}

func gather[T any](isa vec.ISA, s *fuse.Step) (Kernel, error) {
	const x, result = 0, 2
	m := newMapping(s, x, result)
	length, width := taskLen, max(taskLen/m.along.len, 1)
	if m.wide {
		length, width = max(taskLen/m.across.len, 1), taskLen
	}
	if m.rows {
		return m.rowsKernel(isa, s.Node.DType, false, length, width, rowsInGo(copyRow[T]))
	}
	return m.kernel(length, width, move(m, take[T])), nil
}

// The scatters work in place: their result already holds their first operand. A task takes whole
// lines, so that it alone writes to them, and in order.
const scattered, scatterResult = 2, 3

func (m *mapping) scatters() bool { return m.looked == scatterResult }

func scatter[T any](isa vec.ISA, s *fuse.Step, elements mover[T], row func(to, from []T)) (Kernel, error) {
	m := newMapping(s, scatterResult, scattered)
	least := 1
	if m.wide {
		least = 1024 // so that tasks seldom meet in a cache line
	}
	width := max(taskLen/m.along.len, least)
	if m.rows {
		return m.rowsKernel(isa, s.Node.DType, s.Node.Op == backends.ScatterAdd, math.MaxInt, width, rowsInGo(row))
	}
	return m.kernel(math.MaxInt, width, move(m, elements)), nil
}
