package graph

import (
	"slices"
	"sync/atomic"

	"github.com/tapir/tapir/internal/derived"
)

// A Var is a tensor that can change: a weight, an optimizer's state, a running statistic. Its
// identity is its pointer. Any goroutine may use it.
type Var struct {
	layout atomic.Pointer[layout] // of the latest version
	frozen atomic.Bool

	// These are guarded by state.mu.
	latest     version
	older      []version      // those that running passes may still see, oldest first
	spare      Tensor         // host memory that nothing uses, for the next version
	spareStore *derived.Store // likewise
	busy       bool           // whether a pass is computing the next version
	claim      *claim         // of the pass that has the next turn, if any
}

// A version is a value that a variable has had. No version is written to while it can be seen:
// a pass computes the next one in other memory (but see [InPlace]), so a failed pass has nothing to undo.
type version struct {
	value  Tensor         // row-major
	since  uint64         // the moment when it became the latest
	shared bool           // whether a caller has it too, so that its memory can never be reused
	store  *derived.Store // what plans have made of it, if anything
}

// NewVar returns a variable whose value is x.
func NewVar(x Tensor) *Var {
	v := &Var{latest: version{value: x.rowMajor("NewVar"), shared: true}}
	v.layout.Store(v.latest.value.layout)
	return v
}

// Value returns the latest value of v, as a plain tensor: a constant to any gradient.
// Inside a pass, use [Tape.Read].
func (v *Var) Value() Tensor {
	v.described("Value")
	state.mu.Lock()
	defer state.mu.Unlock()
	state.awaitValues()
	v.latest.shared = true
	return v.latest.value
}

// Set makes x the value of v, at once. It may have another type or shape than before.
// Inside a pass, use [Tape.Assign].
func (v *Var) Set(x Tensor) {
	state.set([]*Var{v}, []Tensor{v.accept("Set", x)})
}

// Type returns the element type and shape of the latest value of v.
func (v *Var) Type() Type { return typesOf([]*layout{v.described("Type")})[0] }

// SetFrozen says whether v is to be left out of training: of a model's parameters, and of optimizers' steps.
func (v *Var) SetFrozen(frozen bool) { v.frozen.Store(frozen) }

// Frozen reports what [Var.SetFrozen] last set. A new variable is not frozen.
func (v *Var) Frozen() bool { return v.frozen.Load() }

func (v *Var) described(op string) *layout {
	if v != nil {
		if l := v.layout.Load(); l != nil {
			return l
		}
	}
	Fail(op, nil, "the variable is nil, or was not made by NewVar")
	return nil
}

// at returns the version that v had at the moment of a running pass.
func (v *Var) at(moment uint64) *version {
	if v.latest.since > moment {
		for i, old := range slices.Backward(v.older) {
			if old.since <= moment {
				return &v.older[i]
			}
		}
	}
	return &v.latest
}

// storeOf returns the store of a version of v. It is nil if the user can change the value's memory.
func (v *Var) storeOf(of *version) *derived.Store {
	if c := of.value.data.copies.Load(); c != nil && c.Volatile() {
		return nil
	}
	if of.store == nil {
		if of.store, v.spareStore = v.spareStore, nil; of.store == nil {
			of.store = new(derived.Store)
		}
		of.store.Renew()
	}
	return of.store
}

// retireStore takes away the store of a version, and keeps it for a later one.
func (v *Var) retireStore(of *version) {
	if of.store != nil {
		v.spareStore, of.store = of.store, nil
	}
}

// takeSpare returns memory for the next version of v, or the zero Tensor if it has none.
func (v *Var) takeSpare(l *layout) (spare Tensor) {
	spare, v.spare = v.spare, Tensor{}
	if spare.Defined() && spare.layout.equal(l) {
		return spare
	}
	return Tensor{}
}

// advance makes next the latest version, and retires those that no running pass can see.
func (v *Var) advance(next version) {
	kept := 0
	for i := range v.older {
		until := v.latest.since
		if i+1 < len(v.older) {
			until = v.older[i+1].since
		}
		if v.outlives(&v.older[i], until) {
			v.older[kept], kept = v.older[i], kept+1
		}
	}
	clear(v.older[kept:])
	if v.older = v.older[:kept]; v.outlives(&v.latest, next.since) {
		v.older = append(v.older, v.latest)
	}
	v.latest = next
	if v.layout.Load() != next.value.layout {
		v.layout.Store(next.value.layout)
	}
}

// outlives reports whether a running pass still sees a version that was replaced at a moment.
// If none does, its memory becomes the spare, or goes back to its accelerator's pool.
func (v *Var) outlives(old *version, replaced uint64) bool {
	if state.seen(old.since, replaced) {
		return true
	}
	v.retireStore(old)
	if !old.shared && old.value.data.recycle() {
		v.spare = old.value
	}
	return false
}
