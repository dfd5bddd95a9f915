package graph

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// InPlace lets the pass write a variable's new value over its old one, so that the variable needs
// no second buffer. The price is that a pass which fails in its plan may leave the variables that
// it assigns partly changed.
//
// A value is overwritten only if no caller has been given it, no other pass is running, and the
// plan is done with each element by then and calls no Go function. While such a plan runs, other
// passes wait to begin.
func InPlace() Option { return func(t *Tape) { t.recording.inPlace = true } }

// overwriterOf returns the plan of a program as an Overwriter, or nil. A Go function could start
// a pass or ask for a value, and would then wait for ever.
func overwriterOf(program *backends.Program, p any) backends.Overwriter {
	o, ok := p.(backends.Overwriter)
	if !ok || slices.ContainsFunc(program.Nodes, func(n backends.Node) bool { return n.Op == backends.Call }) {
		return nil
	}
	return o
}

// overwrite makes the present values of the assigned variables the memory of their next ones,
// where it can. The pass has its turn, and the caller holds c.mu.
func (c *clock) overwrite(r *recording, p *plan) {
	if p.overwriter == nil || len(c.snapshots) > 1 {
		return
	}
	output := len(r.binding.outputs)
	for _, u := range r.uses {
		if !u.assigned {
			continue
		}
		old, latest := &r.values[u.first], &u.variable.latest
		own := !latest.shared && latest.value.data.onlyIn(p.home(output))
		if own && old.variable != nil && old.segment == r.segment && p.overwriter.CanOverwrite(output, int(^old.reference)) {
			// As shared memory, it will not become the spare of the version that it now holds.
			r.binding.results[output], latest.shared, c.overwriting = latest.value, true, true
			u.variable.retireStore(latest) // if the pass fails, this version stays, with other elements
			r.stop = nil                   // stopping halfway would leave neither value
		}
		output++
	}
}

// awaitValues waits until no value is being overwritten. The caller holds c.mu.
func (c *clock) awaitValues() {
	for c.overwriting {
		c.turn.Wait()
	}
}
