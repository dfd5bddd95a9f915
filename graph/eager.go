package graph

import (
	"sync"

	"github.com/tapir/tapir/backends"
)

var bindings = sync.Pool{New: func() any { return new(binding) }}

// run applies an op to plain tensors at once, as a plan of one step, and appends its results to dst.
func (s *signature) run(dst []Tensor, in []Tensor) []Tensor {
	if s.view != nil && in[0].data != nil {
		return append(dst, s.viewOf(in))
	}
	p := s.plan.Load()
	if p == nil {
		var err error
		if p, err = compile(s.alone(), nil); err != nil {
			panic(err)
		}
		s.plan.Store(p)
	}
	b := bindings.Get().(*binding)
	for _, x := range in {
		b.addInput(x)
	}
	for _, l := range s.out {
		b.addOutput(allocate(l))
	}
	if _, err := p.run(b); err != nil {
		panic(s.failure(err, nil))
	}
	dst = append(dst, b.results...)
	b.reset()
	bindings.Put(b)
	return dst
}

// viewOf returns the result of a view, in its operand's memory.
func (s *signature) viewOf(in []Tensor) Tensor {
	x := in[0]
	if s.op.def.Primitive == backends.Slice && s.view.len > 0 {
		x.word += uint64(in[1].element(0)) * uint64(x.layout.strides[s.attr[0]]*x.layout.DType.Size())
	}
	x.layout = s.view
	return x
}

// alone returns the trace that has s as its only step.
func (s *signature) alone() *trace {
	t := &trace{inputs: s.in, steps: []*signature{s}}
	for i := range s.in {
		t.operands = append(t.operands, ^int32(i))
	}
	for i := range s.out {
		t.outputs = append(t.outputs, int32(i))
	}
	return t
}

// failure returns the error for a cause that the data gave.
func (s *signature) failure(cause error, at *site) *Error {
	if s.op.def.Implicit {
		return newError(s.op.def.Name, nil, cause, at)
	}
	return newError(s.op.def.Name, s.in, cause, at)
}
