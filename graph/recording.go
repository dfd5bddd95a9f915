package graph

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/interrupt"
	"github.com/tapir/tapir/internal/pool"
)

// A recording is the contents of a tape. Recordings are reused from pass to pass; the small
// Tape that points to one is not, which is how a tensor knows that its pass has ended.
type recording struct {
	mu       sync.Mutex
	abstract bool  // whether this is an expansion, whose operands have no data
	failure  error // what will end the pass, though its function carries on

	values   []value
	nodes    []node
	operands []int // the values that the nodes take, end to end
	sites    []site
	keep     []int
	uses     []use
	useSlots []int32 // a hash table of their numbers, counting from 1

	follower follower

	drafting string // the op whose draft is being recorded, if any
	keys     []int  // the random keys taken in drafts
	attached []any

	context             context.Context
	stop                interrupt.Signal // its Done channel
	device              backends.Device
	draws               draws
	team                *membership
	inPlace, dry, mixed bool
	snapshot            uint64 // the moment that the pass sees
	hasTurn             bool   // whether it has made the variables that it assigns busy
	claim               *claim // of a pass that is being tried again
	segment             int32  // how many times the tape has been evaluated
	done                int    // how many nodes that has covered

	// Scratch space for evaluating a segment.
	trace   trace
	inputs  []int // the values that are the trace's inputs
	demands []int // and those that are its outputs
	binding binding
	loans   loans
}

// A value is a tensor on a tape: a constant, a variable's value, or the result of a node.
type value struct {
	Tensor    // only a layout, until it is known
	known     bool
	role      role
	variable  *Var // whose value this is; that is only lent, so it is never known
	loan      int  // the number of its memory among the loans, or 0
	segment   int32
	reference int32 // in the trace of that segment
}

type node struct {
	*signature
	operands int // where they start in recording.operands
	results  int // and in recording.values
	site     int // the index in recording.sites, or -1
}

var (
	recordings       pool.Pool[recording]
	errTwoGoroutines = errors.New("two goroutines are recording on one tape: give each a pass of its own")
)

// add appends a value that is not known yet, and returns its index.
func (r *recording) add(l *layout) int {
	index := len(r.values)
	r.values = slices.Grow(r.values, 1)[:index+1] // reset has cleared it
	r.values[index].layout = l
	return index
}

// addConstant appends a plain tensor, and returns its index.
func (r *recording) addConstant(x Tensor) int {
	index := r.add(x.layout)
	v := &r.values[index]
	v.data, v.word, v.known = x.data, x.word, true
	return index
}

// requirePass fails op in an expansion, which is recorded once for all passes.
func (r *recording) requirePass(op string) {
	if r.abstract {
		Fail(op, nil, "an expansion cannot call %s: make what it needs an operand", op)
	}
}

// extract makes r.trace the trace of the nodes not yet evaluated, with these values as outputs.
func (r *recording) extract(outputs []int) {
	r.segment++
	r.trace.reset()
	r.trace.mixed = r.mixed
	r.inputs = r.inputs[:0]
	results := int32(0)
	for _, n := range r.nodes[r.done:] {
		r.trace.steps = append(r.trace.steps, n.signature)
		for _, index := range r.operands[n.operands:][:len(n.in)] {
			r.trace.operands = append(r.trace.operands, r.reference(index))
		}
		for i := range n.out {
			v := &r.values[n.results+i]
			v.segment, v.reference = r.segment, results
			results++
		}
	}
	for _, index := range outputs {
		r.trace.outputs = append(r.trace.outputs, r.reference(index))
	}
}

// reference returns the name of a value in the trace. One from outside it becomes an input.
func (r *recording) reference(index int) int32 {
	v := &r.values[index]
	if v.segment != r.segment {
		v.segment, v.reference = r.segment, ^int32(len(r.inputs))
		r.inputs = append(r.inputs, index)
		r.trace.inputs, r.trace.roles = append(r.trace.inputs, v.layout), append(r.trace.roles, v.role)
	}
	return v.reference
}

func (r *recording) reset() {
	clear(r.values)
	r.forgetUses()
	r.binding.reset()
	r.loans.reset()
	if r.follower.On() {
		r.follower = follower{}
	}
	r.values, r.nodes, r.operands, r.sites = r.values[:0], r.nodes[:0], r.operands[:0], r.sites[:0]
	r.keep, r.keys, r.attached = r.keep[:0], r.keys[:0], nil
	r.inPlace, r.dry, r.mixed, r.team = false, false, false, nil
	r.context, r.stop = nil, nil
	r.abstract, r.failure, r.device, r.draws, r.segment, r.done = false, nil, nil, draws{}, 0, 0
}
