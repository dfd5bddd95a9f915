package kernel

import (
	"slices"
	"sync/atomic"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/backends/reference"
)

// A block is one value at a run of indices along the last axis.
type block [128]backends.Scalar

// An interpreter runs a loop in plain Go, an instruction at a time over blocks of elements.
type interpreter struct {
	task
	last          int
	kept, reduced []int // without the last axis
	early, late   []int // the instructions to run at each index, and once the reductions are done
	reductions    []int
	functions     []blockFunction                                 // by instruction; a reduction's combines totals
	combiners     []func(a, b, c backends.Scalar) backends.Scalar // the same, for one element of a reduction
}

func newInterpreter(l task) *interpreter {
	p := &interpreter{task: l, last: len(l.Shape) - 1}
	isLast := func(axis int) bool { return axis == p.last }
	p.kept, p.reduced = slices.DeleteFunc(l.Axes(false), isLast), slices.DeleteFunc(l.Axes(true), isLast)
	var need func(list *[]int, i int)
	need = func(list *[]int, i int) {
		if !slices.Contains(*list, i) && !l.Code[i].Reduces() {
			for _, operand := range l.Code[i].Operands() {
				need(list, operand)
			}
			*list = append(*list, i)
		}
	}
	p.functions = make([]blockFunction, len(l.Code))
	p.combiners = make([]func(a, b, c backends.Scalar) backends.Scalar, len(l.Code))
	for i, in := range l.Code {
		switch {
		case in.Op.IsElementwise():
			p.functions[i] = newBlockFunction(in.Op, l.Operand(&in), in.DType)
		case in.Reduces():
			op, _ := in.Op.Combiner(in.DType)
			d := reference.TotalType(in.DType)
			p.functions[i], p.combiners[i] = newBlockFunction(op, d, d), reference.Elementwise(op, d, d)
			p.reductions = append(p.reductions, i)
			if in.Op != backends.Contract {
				need(&p.early, in.In[0])
			}
		}
	}
	for _, s := range l.Sinks {
		if s.Late {
			need(&p.late, s.Value)
		} else {
			need(&p.early, s.Value)
		}
	}
	return p
}

// A machine is one run of an interpreter.
type machine struct {
	*interpreter
	memory    [MaxAccesses][]byte
	position  [MaxAccesses]int // in elements
	registers []block
}

func (p *interpreter) run(slots, offsets []int, memory [][]byte, s *Scratch) {
	if len(s.registers) < len(p.Code) {
		s.registers = make([]block, len(p.Code))
	}
	m := machine{interpreter: p, registers: s.registers}
	for i, group := range p.groups {
		m.memory[i], m.position[i] = memory[slots[group]], offsets[group]/p.Accesses[i].Buffer.Unit()+p.lead(i)
	}
	switch a, b, product := m.Product(); {
	case product && m.Accesses[a].Buffer.DType == backends.Float32:
		multiply[float32](&m, a, b)
	case product:
		multiply[float64](&m, a, b)
	case p.Reduced[p.last]:
		m.nest(p.kept, func() { m.result(1, func() { m.blocks(m.element) }) })
	default:
		m.nest(p.kept, func() { m.blocks(func(n int) { m.result(n, func() { m.element(n) }) }) })
	}
}

func (m *machine) move(axis, by int) {
	for i := range m.Accesses {
		m.position[i] += by * m.Accesses[i].Strides[axis]
	}
}

func (m *machine) nest(axes []int, body func()) {
	if len(axes) == 0 {
		body()
		return
	}
	for range m.Shape[axes[0]] {
		m.nest(axes[1:], body)
		m.move(axes[0], 1)
	}
	m.move(axes[0], -m.Shape[axes[0]])
}

func (m *machine) blocks(body func(n int)) {
	for left := m.Shape[m.last]; left > 0; left -= len(block{}) {
		n := min(left, len(block{}))
		body(n)
		m.move(m.last, n)
	}
	m.move(m.last, -m.Shape[m.last])
}

// result computes n results, by running body at each index of the reduced axes.
func (m *machine) result(n int, body func()) {
	for _, i := range m.reductions {
		_, identity := m.Code[i].Op.Combiner(m.Code[i].DType)
		fill(m.registers[i][:n], identity)
	}
	m.nest(m.reduced, body)
	for _, i := range m.reductions {
		for j, total := range m.registers[i][:n] {
			m.registers[i][j] = m.Code[i].DType.Round(total)
		}
	}
	m.execute(m.late, n, true)
}

func (m *machine) element(n int) {
	m.execute(m.early, n, false)
	for _, i := range m.reductions {
		totals, values := &m.registers[i], &m.registers[m.Code[i].In[0]]
		if !m.Reduced[m.last] {
			m.functions[i](totals[:n], totals, values, values)
			continue
		}
		total, combine := totals[0], m.combiners[i]
		for _, v := range values[:n] {
			total = combine(total, v, 0)
		}
		totals[0] = total
	}
}

func (m *machine) execute(code []int, n int, late bool) {
	for _, i := range code {
		in, to := &m.Code[i], m.registers[i][:n]
		switch in.Op {
		case backends.Input:
			data, at, stride := m.memory[in.Access], m.position[in.Access], m.Accesses[in.Access].Strides[m.last]
			if m.Accesses[in.Access].Buffer.Role != loop.Counter {
				loadBlock(to, in.DType, data, at, stride)
				continue
			}
			for j := range to {
				to[j] = backends.Scalar(at + j*stride)
			}
		case backends.Constant:
			fill(to, in.Value)
		default:
			m.functions[i](to, &m.registers[in.In[0]], &m.registers[in.In[1]], &m.registers[in.In[2]])
		}
	}
	for _, s := range m.Sinks {
		a, data, at, values := &m.Accesses[s.Access], m.memory[s.Access], m.position[s.Access], m.registers[s.Value][:n]
		switch {
		case s.Late != late:
		case !s.Require:
			storeBlock(values, a.Buffer.DType, data, at, a.Strides[m.last])
		case slices.Contains(values, 0):
			atomic.StoreUint32(&Elements[uint32](data)[at], 1)
		}
	}
}

func fill(values []backends.Scalar, v backends.Scalar) {
	for i := range values {
		values[i] = v
	}
}
