package graph

import (
	"errors"
	"slices"
)

// A Draft is a stretch of a tape that is recorded on placeholders, in order to be rewritten.
type Draft struct {
	tape *Tape
	keys int // where its own start in recording.keys
}

var errNoValue = errors.New("a tensor that stands for one example was used outside its Vmap: return it from the function")

// Draft calls f, during which the pass can neither read elements nor assign, and then takes off
// the tape the nodes whose numbers f returns, in rising order. Their results have no value from
// then on. The errors name op.
func (t *Tape) Draft(op string, f func(d Draft) (discard []int)) {
	r := t.enter(op)
	outer, next := r.drafting, len(r.nodes)
	r.drafting = op
	r.mu.Unlock()
	defer func() { r.drafting, r.nodes = outer, r.nodes[:next] }()
	discard := f(Draft{t, len(r.keys)})
	for i := next; i < len(r.nodes); i++ {
		if _, found := slices.BinarySearch(discard, i); !found {
			r.nodes[next] = r.nodes[i]
			next++
		}
	}
}

// Placeholder returns a tensor that has a type and no value.
func (d Draft) Placeholder(of Type) Tensor {
	r := d.tape.enter("Placeholder")
	defer r.mu.Unlock()
	l, err := denseLayout(of.DType, of.Shape)
	if err != nil {
		Fail("Placeholder", nil, "%w", err)
	}
	return d.tape.pending(r.add(value{Tensor: Tensor{layout: l}}))
}

// RandomKeys returns what [Tape.RandomKey] has returned since the draft began.
func (d Draft) RandomKeys() (keys []Tensor) {
	for _, index := range d.tape.recording.keys[d.keys:] {
		keys = append(keys, d.tape.pending(index))
	}
	return keys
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
