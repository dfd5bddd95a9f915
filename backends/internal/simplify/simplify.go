// Package simplify removes the work that a program does not need.
package simplify

import (
	"encoding/binary"
	"slices"

	"github.com/tapir/tapir/backends"
)

// Program returns p with repeated nodes merged, and with nodes that do nothing or that nothing
// uses left blank (their Op is 0). Every node keeps its index, so faults need no translation.
func Program(p *backends.Program) *backends.Program {
	q := mergeRepeats(p)
	blankUnused(q)
	return q
}

type identity struct {
	description string
	function    *backends.Func
}

// mergeRepeats copies node by node: Go cannot preempt one long copy, and the collector would spin until it ended.
func mergeRepeats(p *backends.Program) *backends.Program {
	q := &backends.Program{Nodes: make([]backends.Node, len(p.Nodes))}
	same := make([]int, len(p.Nodes)) // the node that stands for each
	seen := make(map[identity]int, len(p.Nodes)/2)
	var text []byte
	for i, n := range p.Nodes {
		n.In, same[i] = slices.Clone(dataOperands(&n)), i
		for j, operand := range n.In {
			n.In[j] = same[operand]
		}
		switch {
		case n.Op == backends.Input || n.IsSum():
		case changesNothing(&n, q.Nodes):
			same[i] = n.In[0]
		default:
			text = describe(text[:0], &n)
			if first, ok := seen[identity{string(text), n.Func}]; ok {
				same[i] = first
			} else {
				seen[identity{string(text), n.Func}] = i
			}
		}
		if same[i] == i {
			q.Nodes[i] = n
		}
	}
	for _, output := range p.Outputs {
		q.Outputs = append(q.Outputs, same[output])
	}
	return q
}

// dataOperands returns the operands whose elements n reads.
func dataOperands(n *backends.Node) []int {
	switch n.Op {
	case backends.Iota:
		return nil
	case backends.Overlap:
		return n.In[:1]
	}
	return n.In
}

func changesNothing(n *backends.Node, nodes []backends.Node) bool {
	switch n.Op {
	case backends.Cast, backends.Reshape, backends.Expand, backends.Slice, backends.Unslice,
		backends.ReduceSum, backends.ReduceProd, backends.ReduceMax, backends.ReduceMin:
		x := &nodes[n.In[0]]
		return x.DType == n.DType && slices.Equal(x.Shape, n.Shape)
	}
	return false
}

func describe(text []byte, n *backends.Node) []byte {
	text = binary.AppendUvarint(append(text, byte(n.Op), byte(n.DType)), uint64(n.Value))
	for _, list := range [...][]int{n.Shape, n.In, n.Attr} {
		text = binary.AppendVarint(text, int64(len(list)))
		for _, v := range list {
			text = binary.AppendVarint(text, int64(v))
		}
	}
	return text
}

func blankUnused(p *backends.Program) {
	used := make([]bool, len(p.Nodes))
	for _, output := range p.Outputs {
		used[output] = true
	}
	for i, n := range slices.Backward(p.Nodes) {
		if !used[i] && n.Op != backends.Input && !n.Op.CanFail() {
			p.Nodes[i] = backends.Node{}
			continue
		}
		for _, operand := range n.In {
			used[operand] = true
		}
	}
}
