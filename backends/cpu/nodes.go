package cpu

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/reference"
)

func takesStrides(backends.Primitive) bool { return false }

// A nodeStep runs one primitive that loops cannot express.
type nodeStep struct {
	node     *backends.Node
	index    int
	operands []operand // then the results
	in       int
}

type operand struct {
	backends.Type
	location
}

type nodeJob struct{ arrays []reference.Array }

func (c *compiler) nodeStep(s *fuse.Step) step {
	n := &nodeStep{node: s.Node, index: s.Index, in: len(s.In)}
	for _, o := range append(s.In, s.Out...) {
		n.operands = append(n.operands, operand{o.Type, c.locate(o.Access)})
	}
	return n
}

func (s *nodeStep) run(r *run) *backends.Fault {
	arrays := r.node.arrays[:0]
	for _, o := range s.operands {
		offset := o.offset
		for i := range o.shifts {
			offset += o.shifts[i].bytes(r.memory)
		}
		arrays = append(arrays, reference.Array{Type: o.Type, Data: r.memory[o.slot][offset:][:o.Bytes()]})
	}
	r.node.arrays = arrays
	fault := reference.Eval(s.node, arrays[:s.in], arrays[s.in:])
	clear(arrays)
	if fault != nil {
		fault.Node = s.index
	}
	return fault
}
