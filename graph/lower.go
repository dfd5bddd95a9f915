package graph

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph/internal/partition"
	"github.com/tapir/tapir/internal/align"
)

// A lowering turns a trace into a program of primitives, by inlining expansions.
type lowering struct {
	backends.Program
	trace     *trace
	placement partition.Placement
	inputs    int   // how many the program has
	ends      []int // for each step of the trace, how many nodes there are after it
	constants []Tensor
	checks    map[int]origin
	step      int // of the outermost trace
}

func lower(t *trace) *lowering {
	l := &lowering{trace: t, checks: map[int]origin{}}
	l.Nodes = make([]backends.Node, 0, len(t.inputs)+t.primitives())
	inputs := make([]int, len(t.inputs))
	for i, in := range t.inputs {
		inputs[i] = l.input(in)
		l.Nodes[inputs[i]].Lasting = t.roles[i] == lastingInput
	}
	l.Outputs, l.MixedPrecision = l.inline(t, inputs, true), t.mixed
	return l
}

// primitives returns about how many nodes the steps of a trace become.
func (t *trace) primitives() (count int) {
	for _, s := range t.steps {
		if count++; s.body != nil {
			count += s.body.size - 1
		}
	}
	return count
}

// add appends a node that runs at a place, or with nil, wherever it is needed.
func (l *lowering) add(n backends.Node, at *place) int {
	if at != nil {
		if l.placement.Device == nil {
			l.placement.Device, l.placement.Moves = map[int]int{}, map[int]bool{}
		}
		l.placement.Device[len(l.Nodes)] = at.number
	}
	l.Nodes = append(l.Nodes, n)
	return len(l.Nodes) - 1
}

func (l *lowering) input(in *layout) int {
	l.inputs++
	return l.add(backends.Node{Op: backends.Input, Type: in.Type, Attr: in.strides}, in.place)
}

// inline appends the nodes of a trace, given those of its inputs, and returns those of its outputs.
func (l *lowering) inline(t *trace, inputs []int, outermost bool) []int {
	var results []int
	resolve := func(references []int32) []int {
		nodes := make([]int, len(references))
		for i, r := range references {
			if r < 0 {
				nodes[i] = inputs[^r]
			} else {
				nodes[i] = results[r]
			}
		}
		return nodes
	}
	operands := t.operands
	for i, s := range t.steps {
		if outermost {
			l.step = i
		}
		results = append(results, l.apply(s, resolve(operands[:len(s.in)]))...)
		if operands = operands[len(s.in):]; outermost {
			l.ends = append(l.ends, len(l.Nodes))
		}
	}
	return resolve(t.outputs)
}

// apply appends the nodes of one op, and returns those of its results.
func (l *lowering) apply(s *signature, in []int) []int {
	if s.body != nil {
		inputs := make([]int, len(s.body.sources))
		for i, from := range s.body.sources {
			if from.constant.Defined() {
				inputs[i] = l.constant(from.constant)
			} else {
				inputs[i] = in[from.operand]
			}
		}
		return l.inline(&s.body.trace, inputs, false)
	}
	if s.op.def.moves {
		return []int{l.move(s, in[0])}
	}
	if s.fallible {
		l.checks[len(l.Nodes)] = origin{l.step, s}
	}
	n := backends.Node{Op: s.op.def.Primitive, In: in, Attr: s.attr}
	if s.function == nil {
		at := s.place
		if at == nil && s.fallible { // a check of unplaced indices fails on the device of the op that they are for
			at = l.trace.steps[l.step].place
		}
		if len(s.out) == 0 {
			l.add(n, at)
			return nil
		}
		n.Type = s.out[0].Type
		return []int{l.add(n, at)}
	}
	n.Op, n.Func = backends.Call, s.function
	call := l.add(n, s.place)
	results := make([]int, len(s.out))
	for i, out := range s.out {
		results[i] = l.add(backends.Node{Op: backends.Result, Type: out.Type, In: []int{call}, Attr: []int{i}}, s.place)
	}
	return results
}

// move returns the node that has a value at another place. Unplacing it is no work.
func (l *lowering) move(s *signature, value int) int {
	if s.place == nil {
		return value
	}
	node := l.add(backends.Node{Op: backends.Reshape, Type: s.out[0].Type, In: []int{value}}, s.place)
	l.placement.Moves[node] = s.attr[1] == carry
	return node
}

func (l *lowering) constant(x Tensor) int {
	if x.data == nil {
		return l.add(backends.Node{Op: backends.Constant, Type: x.layout.Type, Value: x.element(0)}, nil)
	}
	l.constants = append(l.constants, x)
	return l.input(x.layout)
}

// call runs an op's Func. Its operands are copies, because it may keep them.
func (s *signature) call(in, out [][]byte) (err error) {
	defer catch(&err)
	operands := make([]Tensor, len(in))
	for i, data := range in {
		operands[i] = allocate(s.in[i].dense.on(nil))
		align.Copy(operands[i].bytes(), data)
	}
	results, err := s.op.def.Func(s.attr, operands)
	if err != nil {
		return err
	}
	got := make([]*layout, len(results))
	for i, y := range results {
		got[i] = y.described().dense
	}
	if !slices.EqualFunc(got, s.out, (*layout).sameType) {
		return fmt.Errorf("its Shape gives %v, and its Func %v", typesOf(s.out), typesOf(got))
	}
	for i, y := range results {
		align.Copy(out[i], y.rowMajor(s.op.def.Name).bytes())
	}
	return nil
}
