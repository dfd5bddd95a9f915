package graph

import (
	"errors"
	"slices"
)

var errNoValue = errors.New("a tensor that stands for one example was used outside its Vmap: return it from the function")

// Draft records a stretch of the tape in order to rewrite it. It calls f, during which the pass
// can neither read elements nor assign, and then takes off the tape the nodes whose numbers f
// returns, in rising order. Their results have no value. f can ask for the random keys that have
// been taken since it began. The errors name op.
func (t *Tape) Draft(op string, f func(randomKeys func() []Tensor) (discard []int)) {
	r := t.enter(op)
	outer, next, firstKey := r.drafting, len(r.nodes), len(r.keys)
	r.drafting = op
	r.mu.Unlock()
	defer func() { r.drafting, r.nodes = outer, r.nodes[:next] }()
	discard := f(func() (keys []Tensor) {
		for _, index := range r.keys[firstKey:] {
			keys = append(keys, t.pending(index))
		}
		return keys
	})
	for i := next; i < len(r.nodes); i++ {
		if _, found := slices.BinarySearch(discard, i); !found {
			r.nodes[next] = r.nodes[i]
			next++
		}
	}
}

// Attach keeps a Go value until the pass ends, and returns a number for it that an op can take
// as an attribute. The value is no part of the plan.
func (t *Tape) Attach(v any) int {
	r := t.enter("Attach")
	defer r.mu.Unlock()
	r.attached = append(r.attached, v)
	return len(r.attached) - 1
}

// Attached returns the value that [Tape.Attach] gave a number.
func (t *Tape) Attached(number int) any { return t.recording.attached[number] }
