package graph

import "math/bits"

// A use is what a pass has done with a variable.
type use struct {
	variable *Var
	index    int // of its latest value on the tape
	first    int // and of the value that it had before the pass
	slot     uint64
	assigned bool
}

// use returns the pass's use of v, which it starts if need be.
func (r *recording) use(op string, v *Var) *use {
	if 4*len(r.uses) >= len(r.useSlots) {
		r.useSlots = make([]int32, max(2*len(r.useSlots), 128))
		for i := range r.uses {
			u := &r.uses[i]
			u.slot = r.slotOf(u.variable)
			r.useSlots[u.slot] = int32(i + 1)
		}
	}
	slot := r.slotOf(v)
	if r.useSlots[slot] == 0 {
		index := r.add(v.described(op))
		r.values[index].variable, r.values[index].role = v, lastingInput
		r.uses = append(r.uses, use{variable: v, index: index, first: index, slot: slot})
		r.useSlots[slot] = int32(len(r.uses))
	}
	return &r.uses[r.useSlots[slot]-1]
}

// slotOf returns the slot that has the number of v's use, or else an empty one for it. A step looks up each
// variable several times, and with a map that would be a twentieth of a small model's time.
func (r *recording) slotOf(v *Var) uint64 {
	mask := uint64(len(r.useSlots) - 1)
	for slot := hashWord(0, addressOf(v)) >> bits.LeadingZeros64(mask); ; slot = (slot + 1) & mask {
		if number := r.useSlots[slot]; number == 0 || r.uses[number-1].variable == v {
			return slot
		}
	}
}

func (r *recording) forgetUses() {
	for _, u := range r.uses {
		r.useSlots[u.slot] = 0
	}
	clear(r.uses)
	r.uses = r.uses[:0]
}
