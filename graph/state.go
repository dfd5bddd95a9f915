package graph

import (
	"slices"
	"sync"

	"github.com/tapir/tapir/internal/derived"
)

// A clock orders the changes to all variables, so that a pass can see them as of one moment.
// Its lock is never held while a plan or the user's code runs.
type clock struct {
	mu          sync.Mutex
	turn        sync.Cond // signals that some variable is no longer busy
	now         uint64
	snapshots   []uint64 // the moments that the running passes see
	overwriting bool     // whether a pass, then the only one, is writing over values
}

var state = func() *clock {
	c := new(clock)
	c.turn.L = &c.mu
	return c
}()

// begin starts a pass at the present moment. Unless that fails, it must end with commit or abort.
func (c *clock) begin(r *recording) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.overwriting {
		if err := c.await(r); err != nil {
			return err
		}
	}
	r.snapshot = c.now
	c.snapshots = append(c.snapshots, c.now)
	return nil
}

// bind gives the pass's binding its inputs. For the last evaluation, it first waits for a turn
// at the variables that the pass assigns, and adds an output for each.
func (c *clock) bind(r *recording, p *plan, last bool) error {
	if err := c.bindVariables(r, p, last); err != nil {
		return err
	}
	// Allocating can be slow, so it waits until the lock is released.
	b := &r.binding
	for i := len(b.outputs); i < len(b.results); i++ {
		if home := p.home(i); !b.results[i].Defined() || home != nil && b.results[i].data.home() != home {
			b.results[i] = allocateIn(home, r.values[r.demands[i]].layout.dense)
		}
		b.outputs = append(b.outputs, b.results[i].data.bytes)
	}
	return nil
}

func (c *clock) bindVariables(r *recording, p *plan, last bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last {
		if err := c.takeTurn(r); err != nil {
			return err
		}
	}
	for _, index := range r.inputs {
		v := &r.values[index]
		x := v.Tensor
		var store *derived.Store
		if v.variable != nil {
			version := v.variable.at(r.snapshot)
			if x = version.value; !x.layout.equal(v.layout) {
				return errOvertaken
			}
			if p.derives {
				store = v.variable.storeOf(version)
			}
		} else if !v.known {
			return newError("Run", nil, errNoValue, nil)
		}
		if p.derives {
			r.binding.stores = append(r.binding.stores, store)
		}
		if p.spread == nil {
			r.binding.addInput(x)
		} else {
			r.binding.operands = append(r.binding.operands, operand{x, v.variable != nil, store})
		}
	}
	if last && r.inPlace {
		c.overwrite(r, p)
	}
	return nil
}

// takeTurn makes the variables that a pass assigns busy. If one has changed since the pass began,
// the pass moves to the present, which it can do only if it has looked at no value yet.
func (c *clock) takeTurn(r *recording) error {
	for r.assigns(func(v *Var) bool { return v.busy || v.claim != nil && v.claim != r.claim }) {
		if err := c.await(r); err != nil {
			return err
		}
	}
	if r.assigns(func(v *Var) bool { return v.latest.since > r.snapshot }) {
		if r.segment > 1 {
			return errOvertaken
		}
		c.snapshots[slices.Index(c.snapshots, r.snapshot)], r.snapshot = c.now, c.now
	}
	r.hasTurn = true
	for _, u := range r.uses {
		if u.assigned {
			u.variable.busy = true
			r.binding.results = append(r.binding.results, u.variable.takeSpare(r.values[u.index].layout.dense))
		}
	}
	return nil
}

// commit ends a pass, and gives the variables that it assigns their new values, in order.
func (c *clock) commit(r *recording, values []Tensor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(r)
	c.now++
	for _, u := range r.uses {
		if u.assigned {
			u.variable.advance(version{value: values[0], since: c.now})
			values = values[1:]
		}
	}
}

// abort ends a pass and changes nothing.
func (c *clock) abort(r *recording) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(r)
}

func (c *clock) end(r *recording) {
	i := slices.Index(c.snapshots, r.snapshot)
	c.snapshots = slices.Delete(c.snapshots, i, i+1)
	if !r.hasTurn {
		return
	}
	r.hasTurn, c.overwriting = false, false
	for _, u := range r.uses {
		if u.assigned {
			u.variable.busy = false
		}
	}
	c.turn.Broadcast()
}

// seen reports whether a running pass sees a moment in [since, until).
func (c *clock) seen(since, until uint64) bool {
	return slices.ContainsFunc(c.snapshots, func(moment uint64) bool { return since <= moment && moment < until })
}

// assigns reports whether the pass assigns a variable for which f holds.
func (r *recording) assigns(f func(*Var) bool) bool {
	return slices.ContainsFunc(r.uses, func(u use) bool { return u.assigned && f(u.variable) })
}
