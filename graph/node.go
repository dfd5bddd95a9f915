package graph

import (
	"sort"

	"github.com/tapir/tapir/backends"
)

// A Node is one op on a tape. Gradient rules and differentiation read the tape through it.
type Node struct {
	tape  *Tape
	index int
}

// Node returns the op that is number i on the tape, counting from 0.
func (t *Tape) Node(i int) Node { return Node{t, i} }

// NumNodes returns how many ops are on the tape.
func (t *Tape) NumNodes() int {
	r := t.enter("NumNodes")
	defer r.mu.Unlock()
	return len(r.nodes)
}

// Place returns where a pending tensor stands on its tape: its own number among the tape's
// tensors, and how many nodes there were once it existed.
func (x Tensor) Place() (index, nodes int) {
	if x.Tape() == nil {
		Fail("Place", []Tensor{x}, "the tensor is not on a tape")
	}
	index, all := int(x.word), x.tape.recording.nodes
	return index, sort.Search(len(all), func(i int) bool { return all[i].results > index })
}

func (n Node) node() *node { return &n.tape.recording.nodes[n.index] }

// Op returns the op that was applied.
func (n Node) Op() *Op { return n.node().op }

// Attr returns the op's attributes, which the caller must not change.
func (n Node) Attr() []int { return n.node().attr }

// NumIn returns the number of operands.
func (n Node) NumIn() int { return len(n.node().in) }

// NumOut returns the number of results.
func (n Node) NumOut() int { return len(n.node().out) }

// In returns operand i.
func (n Node) In(i int) Tensor { return n.tape.pending(n.InIndex(i)) }

// Number returns operand i, if that was a scalar made from a Go number. Unlike reading it, this runs nothing.
func (n Node) Number(i int) (s backends.Scalar, ok bool) {
	v := &n.tape.recording.values[n.InIndex(i)]
	return backends.Scalar(v.word), v.known && v.data == nil
}

// Out returns result i.
func (n Node) Out(i int) Tensor { return Tensor{n.node().out[i], n.tape, nil, uint64(n.OutIndex(i))} }

// InIndex returns the number of operand i among the tape's tensors.
func (n Node) InIndex(i int) int {
	node := n.node()
	return n.tape.recording.operands[node.operands:][:len(node.in)][i]
}

// OutIndex returns the number of result i among the tape's tensors.
func (n Node) OutIndex(i int) int { return n.node().results + i }
