package graph

import (
	"slices"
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
	if p == nil || slices.ContainsFunc(in, func(x Tensor) bool { return x.data != nil && x.data.bytes == nil }) {
		p = s.planFor(in)
	}
	b := bindings.Get().(*binding)
	for _, x := range in {
		if p.spread == nil {
			b.addInput(x)
		} else {
			b.operands = append(b.operands, operand{Tensor: x})
		}
	}
	for i, l := range s.out {
		b.addOutput(allocateIn(p.home(i), l))
	}
	if err := s.runPlan(p, b); err != nil {
		panic(s.failure(err, nil))
	}
	dst = append(dst, b.results...)
	b.reset()
	bindings.Put(b)
	return dst
}

// planFor returns the plan that runs s where its operands are: on the accelerator that has computed one,
// or else on the default device. Placed operands overrule both.
func (s *signature) planFor(in []Tensor) *plan {
	device, err := defaultDevice()
	if err != nil {
		panic(newError("Run", nil, err, nil))
	}
	kept := &s.plan
	if i := slices.IndexFunc(in, func(x Tensor) bool { return x.data.home() != nil }); i >= 0 {
		device, kept = in[i].data.home().Device(), &s.residentPlan
	} else if _, ok := device.(backends.Accelerator); ok && s.op == copyOp { // the copy is wanted on the host
		if device, err = hostDevice(); err != nil {
			panic(newError("Run", nil, err, nil))
		}
	}
	p := kept.Load()
	if p == nil || p.device != device {
		if p, err = compile(s.alone(), device); err != nil {
			panic(err)
		}
		kept.Store(p)
	}
	return p
}

// viewOf returns the result of a view, in its operand's memory.
func (s *signature) viewOf(in []Tensor) Tensor {
	x := in[0]
	if s.op.def.Primitive == backends.Slice && s.view.len > 0 {
		start := in[1].element(0)
		if axis, length, step := s.attr[0], s.attr[1], s.attr[2]; uint64(start) >= uint64(x.layout.Shape[axis]-(length-1)*step) {
			Fail(s.op.def.Name, in[:1], "the start %d is out of range", int64(start))
		}
		x.word += uint64(start) * uint64(x.layout.strides[s.attr[0]]*x.layout.DType.Size())
	}
	x.layout = s.view
	return x
}

// alone returns the trace that has s as its only step.
func (s *signature) alone() *trace {
	t := &trace{inputs: s.in, roles: make([]role, len(s.in)), steps: []*signature{s}}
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
