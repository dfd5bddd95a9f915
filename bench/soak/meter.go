package main

import "github.com/tapir/tapir/backends"

// A meter is an accelerator that counts the bytes allocated on another. It is for one goroutine.
type meter struct {
	backends.Accelerator
	held, peak int
}

type meteredBuffer struct {
	backends.Buffer
	meter *meter
	size  int
}

type meteredPlan struct{ backends.ResidentPlan }

func (m *meter) Allocate(size int) (backends.Buffer, error) {
	b, err := m.Accelerator.Allocate(size)
	if err != nil {
		return nil, err
	}
	m.held += size
	m.peak = max(m.peak, m.held)
	return &meteredBuffer{b, m, size}, nil
}

func (b *meteredBuffer) Free() {
	b.meter.held -= b.size
	b.Buffer.Free()
}

func (m *meter) CompileResident(p *backends.Program) (backends.ResidentPlan, error) {
	plan, err := m.Accelerator.CompileResident(p)
	return meteredPlan{plan}, err
}

// Launch gives the plan the buffers that its own device made.
func (p meteredPlan) Launch(l *backends.Launch) error {
	bare := func(b backends.Buffer) backends.Buffer {
		if b == nil {
			return nil
		}
		return b.(*meteredBuffer).Buffer
	}
	own := backends.Launch{Scratch: bare(l.Scratch), Scalars: l.Scalars}
	for _, in := range l.Inputs {
		own.Inputs = append(own.Inputs, backends.Operand{Buffer: bare(in.Buffer), Offset: in.Offset})
	}
	for _, out := range l.Outputs {
		own.Outputs = append(own.Outputs, bare(out))
	}
	return p.ResidentPlan.Launch(&own)
}
