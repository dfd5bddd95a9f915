package optest

import (
	"sync/atomic"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
)

// A Spy is the reference device, counting the work that it is given. A new Spy shares no cached plan.
type Spy struct {
	Compiled atomic.Int64 // programs
	Computed atomic.Int64 // nodes, over all runs
}

// Name returns "spy".
func (*Spy) Name() string { return "spy" }

// Compile implements [backends.Device].
func (s *Spy) Compile(p *backends.Program) (backends.Plan, error) {
	s.Compiled.Add(1)
	plan, err := reference.Device{}.Compile(p)
	return spiedPlan{plan, s, len(p.Nodes)}, err
}

type spiedPlan struct {
	backends.Plan
	spy   *Spy
	nodes int
}

func (p spiedPlan) Run(inputs, outputs [][]byte) error {
	p.spy.Computed.Add(int64(p.nodes))
	return p.Plan.Run(inputs, outputs)
}
