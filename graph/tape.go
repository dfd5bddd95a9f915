package graph

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// A Tape records one pass. It belongs to the goroutine that runs the pass, and ends with it.
type Tape struct {
	recording *recording // nil once the pass has ended
	training  bool

	result      Tensor // what a successful pass returned,
	resultIndex int    // and where that was on the tape
	kept        []kept // in order of index
}

type kept struct {
	index int
	Tensor
}

func newTape() *Tape { return &Tape{recording: recordings.Get()} }

func (t *Tape) close() {
	t.recording.reset()
	recordings.Put(t.recording)
	t.recording = nil
}

// Training reports whether the pass trains a model, as opposed to evaluating it.
func (t *Tape) Training() bool { return t != nil && t.training }

// Dry reports whether the pass is a [DryRun].
func (t *Tape) Dry() bool {
	r := t.enter("Dry")
	defer r.mu.Unlock()
	return r.dry
}

// Vars yields the variables that the pass has read or assigned so far. Use it in a range clause.
func (t *Tape) Vars(yield func(*Var) bool) {
	r := t.enter("Vars")
	uses := r.uses
	r.mu.Unlock()
	for _, u := range uses {
		if !yield(u.variable) {
			return
		}
	}
}

// Read returns the value of v. A pass sees all variables as they were at one moment, and sees
// its own assignments.
func (t *Tape) Read(v *Var) Tensor {
	r := t.enter("Read")
	defer r.mu.Unlock()
	r.requirePass("Read")
	return t.pending(r.use("Read", v).index)
}

// Assign gives v the value x, of the same type and shape, if the pass succeeds. All the
// assignments of a pass take effect together.
func (t *Tape) Assign(v *Var, x Tensor) {
	r := t.enter("Assign")
	defer r.mu.Unlock()
	r.requirePass("Assign")
	if r.drafting != "" {
		Fail("Assign", []Tensor{x}, "a variable cannot be assigned inside %s: return the value, and assign it outside", r.drafting)
	}
	use, index := r.use("Assign", v), t.indexOf("Assign", x)
	if old := r.values[use.index].layout.dense; !old.equal(x.layout.dense) {
		if !old.sameType(x.layout) {
			Fail("Assign", []Tensor{t.pending(use.index), x}, "the new value's type is not the variable's")
		}
		index = r.appendMove(index, old.place, pull)
	}
	if r.team != nil {
		r.team.require(demand{kind: assignment, op: "Assign", value: index})
	}
	if use.index, use.assigned = index, true; r.values[use.first].role == lastingInput {
		r.values[use.first].role = variableInput
	}
}

// Watch puts a plain tensor on the tape, so that gradients can be taken with respect to the
// tensor that it returns. A tensor that is on the tape already is returned as it is.
func (t *Tape) Watch(x Tensor) Tensor {
	r := t.enter("Watch")
	defer r.mu.Unlock()
	return t.pending(t.indexOf("Watch", x))
}

// Keep makes x stay valid after the pass, if that succeeds. It returns x.
func (t *Tape) Keep(x Tensor) Tensor {
	r := t.enter("Keep")
	defer r.mu.Unlock()
	if x = x.usable("Keep"); x.tape != nil {
		r.keep = append(r.keep, t.indexOf("Keep", x))
	}
	return x
}

// RandomKey returns a uint64 scalar that names a fresh sequence of random numbers, for an op to
// draw from. It depends on the pass's [Stream] and on how many keys the pass has taken.
func (t *Tape) RandomKey() Tensor {
	r := t.enter("RandomKey")
	defer r.mu.Unlock()
	r.requirePass("RandomKey")
	if r.drafting != "" {
		r.keys = append(r.keys, len(r.values))
	}
	return t.pending(r.addConstant(ScalarOf(Uint64, backends.Scalar(r.draws.next()))))
}

// enter returns the recording, locked. The lock only keeps a misused tape whole until Run can
// report the misuse; a panic in the second goroutine would end the program instead.
func (t *Tape) enter(op string) *recording {
	if t == nil {
		Fail(op, nil, "the tape is nil: call this inside graph.Run or an optimizer's Step")
	}
	r := t.recording
	if r == nil {
		Fail(op, nil, "the tape's pass has ended")
	}
	if !r.mu.TryLock() {
		r.mu.Lock()
		r.failure = newError(op, nil, errTwoGoroutines, nil)
	}
	return r
}

func (t *Tape) pending(index int) Tensor {
	return Tensor{layout: t.recording.values[index].layout.dense, tape: t, word: uint64(index)}
}

// indexOf returns the place of x on the tape, where it puts a plain tensor as a constant.
func (t *Tape) indexOf(op string, x Tensor) int {
	if x.tape == t {
		return int(x.word)
	}
	if x = x.usable(op); x.tape != nil {
		Fail(op, []Tensor{x}, "the tensor is on another tape")
	}
	return t.recording.addConstant(x)
}

// record appends an op to the tape, and its results to dst.
func (t *Tape) record(dst []Tensor, s *signature, in []Tensor) []Tensor {
	r := t.enter(s.op.def.Name)
	if r.stop.Due() {
		r.mu.Unlock()
		panic(r.cancelled())
	}
	if r.follower.On() && !r.follower.Expects(s.hash) {
		r.followOp(s)
	}
	n := node{signature: s, operands: len(r.operands), site: -1}
	for _, x := range in {
		index := int(x.word)
		if x.tape == nil {
			index = r.addConstant(x)
		}
		r.operands = append(r.operands, index)
	}
	if s.fallible && !s.op.def.Implicit && !r.abstract && !r.willPass(&n) {
		n.site = len(r.sites)
		r.sites = append(r.sites, site{})
		r.sites[n.site].capture()
	}
	n.results = len(r.values)
	r.nodes = append(r.nodes, n)
	for _, l := range s.out {
		dst = append(dst, Tensor{layout: l, tape: t, word: uint64(r.add(l))})
	}
	if r.team != nil {
		r.team.follow(r)
	}
	r.mu.Unlock()
	return dst
}

// outcome returns what an ended pass returned or kept at an index.
func (t *Tape) outcome(index int) (Tensor, bool) {
	if t.result.Defined() && index == t.resultIndex {
		return t.result, true
	}
	if i, ok := slices.BinarySearchFunc(t.kept, index, func(k kept, index int) int { return k.index - index }); ok {
		return t.kept[i].Tensor, true
	}
	return Tensor{}, false
}
