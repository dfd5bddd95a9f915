// Package partition cuts a program whose nodes are on several devices into stages, each of which is a
// program for one device. Devices are known by number.
package partition

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// Anywhere is the device of a node that has not been placed.
const Anywhere = -1

// A Placement says where the nodes of a program are to run.
type Placement struct {
	Device  map[int]int  // of each node that has been placed. The others follow their users.
	Moves   map[int]bool // the nodes that carry their operand to their device, so that it does not follow them
	Default int          // for a node that has nothing to follow, or users on several devices
	// HostOf returns the device that runs Go functions on behalf of a device.
	HostOf func(device int) int
	// Joined reports whether a sum over ranks takes a device's own memory. It may be nil.
	Joined func(sum *backends.Func, device int) bool
}

// A Plan is stages that pass values through slots. The slots are the whole program's inputs, then its
// outputs, then the temporaries.
type Plan struct {
	Stages      []Stage // each after those that it waits for
	Temporaries []backends.Type
}

// A Stage is a part of a program that runs on one device.
type Stage struct {
	backends.Program
	Device        int
	Reads, Writes []int // the slots of its inputs and of its outputs
	After         []int // the stages that must have succeeded first
	Origins       []int // for each of its nodes, that node's index in the whole program

	Sum    *backends.Node // the sum over ranks to start on one of its outputs, once it has run, or nil
	Summed int            // which output that is
}

// Split cuts p into stages. Those of different devices can run at the same time, unless one is
// after the other. It leaves out what is unused or computed twice, and does not change p.
func Split(p *backends.Program, where Placement) *Plan {
	nodes, outputs := distinct(p, where)
	place(nodes, where)
	a := assembler{Plan: &Plan{Stages: schedule(nodes)}, slots: map[*node]int{}}
	for _, n := range nodes {
		if n.Op == backends.Input {
			a.slots[n] = len(a.slots)
		}
	}
	inputs := len(a.slots)
	a.firstTemporary, a.local = inputs+len(outputs), make([]map[*node]int, len(a.Stages))
	for i := range a.local {
		a.local[i], a.Stages[i].MixedPrecision = map[*node]int{}, p.MixedPrecision
	}
	for _, n := range nodes {
		if n.stage < 0 {
			continue
		}
		if n.previous != nil {
			a.wait(n.stage, n.previous.stage)
		}
		if n.Op != backends.Input {
			a.compute(n.stage, n)
		}
		for _, i := range n.outputs {
			a.write(n, inputs+i)
		}
		if n.inPlace && n.Op == backends.Result {
			a.endWithSum(n)
		}
	}
	return a.Plan
}

// An assembler fills in the programs of the stages.
type assembler struct {
	*Plan
	firstTemporary int
	slots          map[*node]int   // of the values that have one
	local          []map[*node]int // for each stage, the indices of the values that it has
}

// value returns the index of a node's value in a stage, which computes it or reads it.
func (a *assembler) value(stage int, n *node) int {
	if a.mustCompute(stage, n) {
		a.compute(stage, n)
	}
	if index, ok := a.local[stage][n]; ok {
		return index
	}
	s := &a.Stages[stage]
	input := backends.Node{Op: backends.Input, Type: n.Type, Attr: n.Attr, Lasting: n.Lasting}
	if n.Op != backends.Input {
		input.Attr = backends.RowMajor(n.Shape)
		a.wait(stage, n.stage)
	}
	if _, ok := a.slots[n]; !ok {
		a.writeTemporary(n)
	}
	s.Reads = append(s.Reads, a.slots[n])
	return a.add(stage, n, input)
}

// mustCompute reports whether a stage lacks a value that it would rather compute than read.
func (a *assembler) mustCompute(stage int, n *node) bool {
	_, has := a.local[stage][n]
	return !has && n.Op != backends.Input && (n.free || n.Op.IsView() && n.device == a.Stages[stage].Device)
}

// compute adds a node to a stage, after its operands. Their chain may be too long for recursion.
func (a *assembler) compute(stage int, n *node) {
	type visit struct {
		*node
		operands []int // those that the stage has so far
	}
	for path := []visit{{node: n}}; len(path) > 0; {
		v := &path[len(path)-1]
		if len(v.operands) == len(v.in) {
			a.add(stage, v.node, v.taking(v.operands))
			path = path[:len(path)-1]
		} else if next := v.in[len(v.operands)]; a.mustCompute(stage, next) {
			path = append(path, visit{node: next})
		} else {
			v.operands = append(v.operands, a.value(stage, next))
		}
	}
}

// taking returns the node as a stage has it, given the indices of its operands there.
func (n *node) taking(operands []int) backends.Node {
	local := n.Node
	if n.inPlace { // the stage only puts the operand where the result will be
		local = backends.Node{Op: backends.Reshape, Type: n.Type}
		if n.Op == backends.Call {
			local.Type = n.in[0].Type
		}
	}
	local.In = operands
	return local
}

func (a *assembler) add(stage int, n *node, local backends.Node) int {
	s := &a.Stages[stage]
	a.local[stage][n] = len(s.Nodes)
	s.Nodes, s.Origins = append(s.Nodes, local), append(s.Origins, n.origin)
	return len(s.Nodes) - 1
}

// write makes the stage of a node put its value in a slot.
func (a *assembler) write(n *node, slot int) {
	index, s := a.value(n.stage, n), &a.Stages[n.stage]
	s.Outputs, s.Writes = append(s.Outputs, index), append(s.Writes, slot)
	if _, ok := a.slots[n]; !ok {
		a.slots[n] = slot
	}
}

func (a *assembler) writeTemporary(n *node) {
	a.write(n, a.firstTemporary+len(a.Temporaries))
	a.Temporaries = append(a.Temporaries, n.Type)
}

// endWithSum makes the stage of a sum's result start that sum, in the result's slot.
func (a *assembler) endWithSum(result *node) {
	if len(result.outputs) == 0 {
		a.writeTemporary(result)
	}
	s, sum := &a.Stages[result.stage], result.in[0].Node
	sum.Type = result.Type
	s.Sum, s.Summed = &sum, len(s.Writes)-1
}

func (a *assembler) wait(stage, earlier int) {
	if s := &a.Stages[stage]; earlier != stage && !slices.Contains(s.After, earlier) {
		s.After = append(s.After, earlier)
	}
}
