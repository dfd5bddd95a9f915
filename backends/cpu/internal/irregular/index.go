package irregular

import (
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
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

func newMapping(s *fuse.Step, looked, walked int) mapping {
	m := mapping{looked: looked, walked: walked}
	m.sheets, m.lookStride = sheetsOf(s, s.In[indexOperand].Shape, looked)
	across := m.across.strides
	m.rows = m.across.len >= 8 && across[indexOperand] == 0 && across[looked] == 1 && across[walked] == 1
	m.wide = m.rows || m.sheets.wide(walked)
	return m
}

// A run is where some elements are in the index and in the two operands, and how far apart.
type run struct {
	n                              int
	index                          []int64
	at, looked, walked             int
	atStep, lookedStep, walkedStep int
}

// each calls do for every run of a sheet.
func (m *mapping) each(s sheet, args *Args, do func(r run)) {
	between, within := s.runs(m.wide)
	r := run{
		n: within.len, index: kernel.Elements[int64](args.Memory[indexOperand]),
		atStep: within.strides[indexOperand], lookedStep: within.strides[m.looked], walkedStep: within.strides[m.walked],
	}
	r.at, r.looked, r.walked = s.start[indexOperand], s.start[m.looked], s.start[m.walked]
	for range between.len {
		do(r)
		r.at, r.looked, r.walked = r.at+between.strides[indexOperand], r.looked+between.strides[m.looked], r.walked+between.strides[m.walked]
	}
}

// place returns where element i of a run is in the looked-up operand.
func (r *run) place(i, lookStride int) int {
	return r.looked + i*r.lookedStep + int(r.index[r.at+i*r.atStep])*lookStride
}

func gather[T any](s *fuse.Step) Kernel {
	const x, result = 0, 2
	m := newMapping(s, x, result)
	length, width := taskLen, max(taskLen/m.along.len, 1)
	if m.wide {
		length, width = max(taskLen/m.across.len, 1), taskLen
	}
	return m.kernel(length, width, func(s sheet, args *Args, _ *Scratch) {
		from, to, stride := kernel.Elements[T](args.Memory[x]), kernel.Elements[T](args.Memory[result]), m.lookStride
		m.each(s, args, func(r run) {
			if m.rows {
				copy(to[r.walked:][:r.n], from[r.place(0, stride):])
				return
			}
			for i := range r.n {
				to[r.walked+i*r.walkedStep] = from[r.place(i, stride)]
			}
		})
	})
}

// The scatters work in place: their result already holds their first operand. A task takes whole
// lines, so that it alone writes to them, and in order.
const scattered, scatterResult = 2, 3

func (m *mapping) scatterWidth() int {
	if m.wide {
		const least = 64 // a few cache lines
		return max(taskLen/m.along.len, least, (m.across.len/8+least-1)/least*least)
	}
	return max(taskLen/m.along.len, 1)
}

func scatter[T any](s *fuse.Step) Kernel {
	m := newMapping(s, scatterResult, scattered)
	return m.kernel(math.MaxInt, m.scatterWidth(), func(s sheet, args *Args, _ *Scratch) {
		from, to, stride := kernel.Elements[T](args.Memory[scattered]), kernel.Elements[T](args.Memory[scatterResult]), m.lookStride
		m.each(s, args, func(r run) {
			for i := range r.n {
				to[r.place(i, stride)] = from[r.walked+i*r.walkedStep]
			}
		})
	})
}

func scatterAdd[T number](isa vec.ISA, s *fuse.Step) (Kernel, error) {
	m := newMapping(s, scatterResult, scattered)
	width, d := min(m.scatterWidth(), m.across.len), s.Node.DType
	var addRow *kernel.Kernel
	if m.rows && isa != vec.None && width <= taskLen {
		var err error
		if addRow, err = rowAdder(isa, d, width); err != nil {
			return Kernel{}, err
		}
	}
	return m.kernel(math.MaxInt, width, func(s sheet, args *Args, scratch *Scratch) {
		from, to, stride := kernel.Elements[T](args.Memory[scattered]), kernel.Elements[T](args.Memory[scatterResult]), m.lookStride
		m.each(s, args, func(r run) {
			if addRow != nil && r.n == width {
				at := r.place(0, stride)
				_ = to[at:][:width]
				scratch.slots, scratch.offsets = [...]int{scatterResult, scattered}, [...]int{at * d.Size(), r.walked * d.Size()}
				addRow.Run(scratch.slots[:], scratch.offsets[:], args.Memory[:], &scratch.Scratch)
				return
			}
			for i := range r.n {
				to[r.place(i, stride)] += from[r.walked+i*r.walkedStep]
			}
		})
	}), nil
}

// rowAdder returns the kernel that adds its second row to its first.
func rowAdder(isa vec.ISA, d backends.DType, width int) (*kernel.Kernel, error) {
	l := loop.New([]int{width})
	to, from := loop.Dense(d, l.Shape, []int{0}), loop.Dense(d, l.Shape, []int{0})
	l.Store(l.Add(loop.Apply(backends.Add, d, l.Load(to), l.Load(from))), to)
	return kernel.Get(isa, kernel.Spec{Loop: l})
}
