package graph

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/tapir/tapir/backends"
	_ "github.com/tapir/tapir/backends/cpu"       // the default device
	_ "github.com/tapir/tapir/backends/reference" // and its oracle
	"github.com/tapir/tapir/internal/align"
)

// A plan is a trace compiled for a device.
type plan struct {
	backends.Plan
	constants  []Tensor            // inputs of the program that follow the trace's own
	checks     map[int]origin      // by the index of each node that can fail
	overwriter backends.Overwriter // the plan, if [InPlace] may use it
}

// An origin says what a node of a program came from.
type origin struct {
	step      int // of the trace
	primitive *signature
}

var defaultDevice = sync.OnceValues(func() (backends.Device, error) {
	name := os.Getenv("TAPIR_DEVICE")
	if name == "" {
		return backends.Open("cpu")
	}
	device, err := backends.Open(name)
	if err != nil {
		return nil, fmt.Errorf("TAPIR_DEVICE: %w", err)
	}
	return device, nil
})

// compile returns a plan for a trace. A nil device is the default one.
func compile(t *trace, device backends.Device) (p *plan, err error) {
	if device == nil {
		if device, err = defaultDevice(); err != nil {
			return nil, newError("Run", nil, err, nil)
		}
	}
	l := lower(t)
	for _, output := range l.Outputs { // first, since planning takes longer for larger results
		result := l.Nodes[output].Type
		if err := align.Check(result.Len() * result.DType.Size()); err != nil {
			return nil, tooLarge(result, err)
		}
	}
	p = &plan{constants: l.constants, checks: l.checks}
	if p.Plan, err = device.Compile(&l.Program); err != nil {
		return nil, newError("Run", nil, fmt.Errorf("device %s: %w", device.Name(), err), nil)
	}
	p.overwriter = overwriterOf(&l.Program, p.Plan)
	return p, nil
}

// run runs the plan. If it fails, it returns the cause and the step of the trace to blame.
func (p *plan) run(b *binding) (step int, err error) {
	for _, x := range p.constants {
		b.addInput(x)
	}
	if err = p.Run(b.inputs, b.outputs); err == nil {
		return 0, nil
	}
	fault, ok := errors.AsType[*backends.Fault](err)
	if !ok {
		panic(newError("Run", nil, err, nil))
	}
	from := p.checks[fault.Node]
	switch explain := from.primitive.op.def.Explain; {
	case fault.Err != nil:
		err = fault.Err
	case explain != nil:
		err = explain(from.primitive.attr, fault.Index)
	}
	return from.step, err
}
