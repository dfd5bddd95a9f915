package graph

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph/internal/resident"
	"github.com/tapir/tapir/internal/derived"
	"github.com/tapir/tapir/internal/interrupt"
)

// A plan is a compiled trace. It is one plan of a device that uses host memory, a spread, or piecewise.
type plan struct {
	backends.Plan
	spread      *spread
	piecewise   *piecewise
	derives     bool // whether it wants the stores of its inputs
	size        int  // how many nodes it was made from
	outputBytes []int
	device      backends.Device     // for all that has not been placed
	constants   []Tensor            // inputs of the program that follow the trace's own
	checks      map[int]origin      // by the index of each node that can fail
	overwriter  backends.Overwriter // the plan, if [InPlace] may use it
	identity    uint64              // in a profile; compiling its trace again gives the same
}

// An origin says what a node of a program came from.
type origin struct {
	step      int // of the trace
	primitive *signature
}

// orDefault returns a device, or for nil the default one.
func orDefault(device backends.Device) (_ backends.Device, err error) {
	if device == nil {
		if device, err = defaultDevice(); err != nil {
			return nil, newError("Run", nil, err, nil)
		}
	}
	return device, nil
}

// compile returns a plan for a whole trace. A nil device is the default one.
func compile(t *trace, device backends.Device) (p *plan, err error) {
	if device, err = orDefault(device); err != nil {
		return nil, err
	}
	l := lower(t)
	p = &plan{device: device, constants: l.constants, checks: l.checks, size: len(l.Nodes), derives: slices.Contains(t.roles, lastingInput)}
	for _, output := range l.Outputs {
		p.outputBytes = append(p.outputBytes, l.Nodes[output].Bytes())
	}
	if _, ok := device.(backends.Accelerator); ok || len(l.placement.Device) > 0 {
		if p.spread, err = spreadOver(l, device); err != nil {
			return nil, err
		}
		p.overwriter = p.spread.overwriter(l.inputs)
		return p, nil
	}
	if p.Plan, err = compileOnHost(device, &l.Program); err != nil {
		return nil, l.refusal(device, err, nil)
	}
	p.overwriter = overwriterOf(&l.Program, p.Plan)
	return p, nil
}

func compileOnHost(device backends.Device, program *backends.Program) (backends.Plan, error) {
	if err := checkRoom(program); err != nil {
		return nil, err
	}
	return device.Compile(program)
}

// refusal returns the error for a device's failure to compile the program, or the part of it with these nodes.
func (l *lowering) refusal(device backends.Device, err error, nodes []int) error {
	if failure, ok := err.(*Error); ok {
		return failure
	}
	if u, ok := errors.AsType[*backends.Unsupported](err); ok {
		node, cause := u.Node, fmt.Errorf("device %s does not support this op on %v", device.Name(), u.DType)
		if nodes != nil {
			node = nodes[node]
		}
		if s := l.blame(node); s != nil {
			return newError(s.op.def.Name, s.in, cause, nil)
		}
		return newError("Run", nil, fmt.Errorf("device %s does not support %v", device.Name(), u.DType), nil)
	}
	return newError("Run", nil, onDevice(device, err), nil)
}

// blame returns the step of the trace that made a node, or for an input, the first that uses it, if any.
func (l *lowering) blame(node int) *signature {
	for step, operands := 0, l.trace.operands; node < len(l.trace.inputs) && step < len(l.ends); step++ {
		s := l.trace.steps[step]
		if slices.Contains(operands[:len(s.in)], ^int32(node)) {
			return s
		}
		operands = operands[len(s.in):]
	}
	if node < len(l.trace.inputs) {
		return nil
	}
	return l.trace.steps[sort.SearchInts(l.ends, node+1)]
}

// run runs the plan. If it fails, it returns the cause and the step of the trace to blame.
func (p *plan) run(b *binding) (step int, err error) {
	if p.spread != nil {
		return p.runSpread(b)
	}
	if p.piecewise != nil {
		return p.piecewise.run(b)
	}
	for _, x := range p.constants {
		b.addInput(x)
	}
	if p.derives || b.stop != nil {
		err = runOnHost(p.Plan, b.stop, b.inputs, b.outputs, b.stores)
	} else {
		err = p.Run(b.inputs, b.outputs)
	}
	if err == nil {
		return 0, nil
	}
	return p.explain(err)
}

// runOnHost runs a plan, with a stop and the stores of its inputs if it has a use for them.
func runOnHost(p backends.Plan, stop interrupt.Signal, inputs, outputs [][]byte, stores []*derived.Store) error {
	if deriving, ok := p.(derived.Plan); ok {
		return deriving.RunDeriving(stop, inputs, outputs, stores)
	}
	return p.Run(inputs, outputs)
}

func (p *plan) runSpread(b *binding) (step int, err error) {
	for _, x := range p.constants {
		b.operands = append(b.operands, operand{Tensor: x, lasting: true})
	}
	failed, err := p.spread.run(b)
	if err == nil {
		return 0, nil
	}
	if _, ok := err.(*backends.Fault); !ok {
		panic(newError("Run", nil, onDevice(failed.device, err), nil))
	}
	if step, err = p.explain(err); p.spread.placed {
		err = onDevice(failed.device, err)
	}
	return step, err
}

// explain returns the cause of a fault and the step of the trace to blame. It panics with any other error.
func (p *plan) explain(err error) (step int, cause error) {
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

// home returns the pool of the accelerator that writes an output, or nil.
func (p *plan) home(output int) *resident.Pool {
	if p.spread == nil {
		return nil
	}
	return p.spread.homes[output]
}
