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
	functions     []func(a, b, c backends.Scalar) backends.Scalar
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
	p.functions = make([]func(a, b, c backends.Scalar) backends.Scalar, len(l.Code))
	for i, in := range l.Code {
		switch {
		case in.Op.IsElementwise():
			p.functions[i] = reference.Elementwise(in.Op, l.Operand(&in), in.DType)
		case in.Reduces():
			op, _ := in.Op.Combiner(in.DType)
			p.functions[i], p.reductions = reference.Elementwise(op, totalType(in.DType), totalType(in.DType)), append(p.reductions, i)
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

func totalType(d backends.DType) backends.DType {
	if d.IsFloat() {
		return backends.Float64
	}
	return d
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
	m.nest(p.kept, func() {
		if p.Reduced[p.last] {
			m.result(1, func() { m.blocks(func(n int) { m.element(n) }) })
		} else {
			m.blocks(func(n int) { m.result(n, func() { m.element(n) }) })
		}
	})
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
	switch a, b, product := m.Product(); {
	case product && m.Accesses[a].Buffer.DType == backends.Float32:
		multiply[float32](m, a, b, n)
	case product:
		multiply[float64](m, a, b, n)
	default:
		for _, i := range m.reductions {
			_, identity := m.Code[i].Op.Combiner(m.Code[i].DType)
			fill(m.registers[i][:n], identity)
		}
		m.nest(m.reduced, body)
	}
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
		totals, combine := &m.registers[i], m.functions[i]
		for j, v := range m.registers[m.Code[i].In[0]][:n] {
			if m.Reduced[m.last] {
				j = 0
			}
			totals[j] = combine(totals[j], v, 0)
		}
	}
}

func (m *machine) execute(code []int, n int, late bool) {
	for _, i := range code {
		in, to := &m.Code[i], m.registers[i][:n]
		switch in.Op {
		case backends.Input:
			data, at, stride := m.memory[in.Access], m.position[in.Access], m.Accesses[in.Access].Strides[m.last]
			counts := m.Accesses[in.Access].Buffer.Role == loop.Counter
			for j := range to {
				if to[j] = backends.Scalar(at + j*stride); !counts {
					to[j] = in.DType.Load(data, at+j*stride)
				}
			}
		case backends.Constant:
			fill(to, in.Value)
		default:
			f, x, y, z := m.functions[i], &m.registers[in.In[0]], &m.registers[in.In[1]], &m.registers[in.In[2]]
			for j := range to {
				to[j] = f(x[j], y[j], z[j])
			}
		}
	}
	for _, s := range m.Sinks {
		a, data, at, values := &m.Accesses[s.Access], m.memory[s.Access], m.position[s.Access], m.registers[s.Value][:n]
		switch {
		case s.Late != late:
		case !s.Require:
			for j, v := range values {
				a.Buffer.DType.Store(data, at+j*a.Strides[m.last], v)
			}
		case slices.Contains(values, 0):
			atomic.StoreUint32(&Elements[uint32](data)[at], 1)
		}
	}
}

// multiply computes n results of a product, whose second factor is contiguous along the last axis.
func multiply[T float32 | float64](m *machine, a, b, n int) {
	var all [len(block{})]T
	sums, xs, ys := all[:n], Elements[T](m.memory[a]), Elements[T](m.memory[b])
	inner := m.reduced[len(m.reduced)-1]
	length, xStep, yStep := m.Shape[inner], m.Accesses[a].Strides[inner], m.Accesses[b].Strides[inner]
	m.nest(m.reduced[:len(m.reduced)-1], func() {
		x, y, k := m.position[a], m.position[b], 0
		for ; k+4 <= length; k, x, y = k+4, x+4*xStep, y+4*yStep {
			x0, x1, x2, x3 := xs[x], xs[x+xStep], xs[x+2*xStep], xs[x+3*xStep]
			y0, y1, y2, y3 := ys[y:][:n], ys[y+yStep:][:n], ys[y+2*yStep:][:n], ys[y+3*yStep:][:n]
			for j := range sums {
				sums[j] += x0*y0[j] + x1*y1[j] + (x2*y2[j] + x3*y3[j])
			}
		}
		for ; k < length; k, x, y = k+1, x+xStep, y+yStep {
			for j, v := range ys[y:][:n] {
				sums[j] += xs[x] * v
			}
		}
	})
	for j, sum := range sums {
		m.registers[m.reductions[0]][j] = backends.FloatScalar(float64(sum))
	}
}

func fill(values []backends.Scalar, v backends.Scalar) {
	for i := range values {
		values[i] = v
	}
}
