package graph

import (
	"bytes"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxAttempts bounds how often a pass starts again because others overtook it.
const maxAttempts = 1000

var errOvertaken = &Error{Op: "Run", Err: errors.New("the pass's variables kept changing while it ran")}

// retry runs a pass that has been overtaken. If that happens again, it claims the variables that
// the pass assigns, or quicker passes could overtake it for ever.
func retry(f func(t *Tape) Tensor, options []Option) (Tensor, error) {
	retrying.Add(1)
	defer retrying.Add(-1)
	start, c := time.Now(), new(claim)
	result, err := attempt(f, options, c)
	patience := 2*time.Since(start) + 5*time.Millisecond
	for i := 0; err == errOvertaken; i++ {
		if i == maxAttempts {
			return Tensor{}, newError("Run", nil, errOvertaken.Err, nil)
		}
		func() {
			defer state.claim(c, patience)()
			result, err = attempt(f, options, c)
		}()
	}
	return result, err
}

// retrying counts the passes that are being run again.
var retrying atomic.Int32

var errRepeated = errors.New("this pass assigns variables from inside another, which was overtaken and is running again, " +
	"so it would take effect twice: run it before or after the other")

// repeats reports whether a pass is inside the function of another that is being run again. Go has no
// goroutine identity, so it looks on the stack, and only while some pass is.
func (r *recording) repeats() bool {
	if retrying.Load() == 0 || r.dry || !r.assigns(func(*Var) bool { return true }) {
		return false
	}
	own := 0
	if r.claim != nil {
		own = 1
	}
	return bytes.Count(debug.Stack(), []byte("/graph.retry(")) > own
}

// A claim makes other passes wait for their turn at some variables.
type claim struct{ variables []*Var }

// want makes the claim's variables those that a pass assigns.
func (c *claim) want(r *recording) {
	c.variables = nil
	for _, u := range r.uses {
		if u.assigned {
			c.variables = append(c.variables, u.variable)
		}
	}
}

// claim waits until the variables are free, and holds them until release is called. The user's
// code runs meanwhile and may itself wait for another pass, so the claim also lapses by itself.
func (c *clock) claim(by *claim, patience time.Duration) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	variables := by.variables
	for slices.ContainsFunc(variables, func(v *Var) bool { return v.busy || v.claim != nil }) {
		c.turn.Wait()
	}
	for _, v := range variables {
		v.claim = by
	}
	free := sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, v := range variables {
			v.claim = nil
		}
		c.turn.Broadcast()
	})
	timer := time.AfterFunc(patience, free)
	return func() { timer.Stop(); free() }
}
