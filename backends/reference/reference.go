// Package reference runs programs in plain Go, one primitive and one element at a time.
//
// It is written to be obviously right, not fast: it is the oracle that other backends are
// tested against. Set TAPIR_DEVICE=reference to run a program on it.
package reference

import (
	"github.com/tapir/tapir/backends"
)

func init() {
	backends.Register("reference", func() (backends.Device, error) { return Device{}, nil })
}

// Device is the reference backend.
type Device struct{}

// Name returns "reference".
func (Device) Name() string { return "reference" }

// Compile returns a plan that interprets p as it stands.
func (Device) Compile(p *backends.Program) (backends.Plan, error) { return plan{p}, nil }

type plan struct{ *backends.Program }

func (p plan) Run(inputs, outputs [][]byte) error {
	values := make([][]Array, len(p.Nodes))
	var unmet error
	for i := range p.Nodes {
		n := &p.Nodes[i]
		switch n.Op {
		case backends.Input:
			values[i], inputs = []Array{readStrided(n.Type, inputs[0], n.Attr)}, inputs[1:]
			continue
		case backends.Result:
			values[i] = values[n.In[0]][n.Attr[0]:]
			continue
		}
		var in []Array
		for _, operand := range n.In {
			in = append(in, values[operand][0])
		}
		for _, t := range ResultTypes(n) {
			values[i] = append(values[i], newArray(t))
		}
		if fault := Eval(n, in, values[i]); fault != nil {
			if fault.Node = i; n.Op != backends.Require {
				return fault
			}
			if unmet == nil {
				unmet = fault
			}
		}
	}
	for i, node := range p.Outputs {
		copy(outputs[i], values[node][0].Data)
	}
	return unmet
}
