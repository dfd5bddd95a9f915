package cpu

import (
	"encoding/binary"
	"slices"
	"unique"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/derived"
)

// A derivation is units that depend on lasting inputs alone, such as those that pack a weight.
// Its results are kept with those inputs, so it runs once for each value that they have. One that
// depends on nothing, such as a causal mask, has small results, which are kept with its plan.
type derivation struct {
	units   []unit
	sources []int          // the inputs
	results []*loop.Buffer // that other units read
}

// A derivation's results may be this many times as large as its sources, and some bytes more.
const maxDerivedGrowth, maxDerivedPadding = 8, 64 << 10

// withDerivations returns the units with each derivation made one, ahead of the others.
func withDerivations(units []unit) []unit {
	derivable := derivableUnits(units)
	group := linkedUnits(units, derivable)
	read := map[*loop.Buffer]bool{}
	for i, u := range units {
		for _, b := range u.buffers {
			read[b] = read[b] || !derivable[i]
		}
	}
	derivations, room := make([]derivation, len(units)), make([]int, len(units))
	for i, u := range units {
		if !derivable[i] {
			continue
		}
		d := &derivations[group[i]]
		d.units = append(d.units, u)
		for _, b := range u.buffers {
			switch {
			case b.Role == loop.Input && !slices.Contains(d.sources, b.Index):
				d.sources, room[group[i]] = append(d.sources, b.Index), room[group[i]]+maxDerivedGrowth*b.Bytes()
			case b.Role == loop.Temporary && read[b] && !slices.Contains(d.results, b):
				d.results, room[group[i]] = append(d.results, b), room[group[i]]-b.Bytes()
			}
		}
	}
	var first, rest []unit
	for i, u := range units {
		switch d := &derivations[group[i]]; {
		case d.results == nil || room[group[i]] < -maxDerivedPadding:
			rest = append(rest, u)
		case group[i] == i:
			first = append(first, d.unit(len(first)))
		}
	}
	return append(first, rest...)
}

// derivableUnits reports which units touch only lasting inputs, and what such units write.
func derivableUnits(units []unit) []bool {
	derivable, changing := make([]bool, len(units)), map[*loop.Buffer]bool{}
	changes := func(b *loop.Buffer) bool {
		return changing[b] || b.Role == loop.Output || b.Role == loop.Input && !b.Lasting
	}
	for i, u := range units {
		derivable[i] = u.node == nil && u.movable && !u.requires()
	}
	for settled := false; !settled; {
		settled = true
		for i, u := range units {
			if derivable[i] = derivable[i] && !slices.ContainsFunc(u.buffers, changes); derivable[i] {
				continue
			}
			for _, b := range u.writes {
				settled, changing[b] = settled && changing[b], true
			}
		}
	}
	return derivable
}

// linkedUnits returns, for each unit, the first that it is linked with by the temporaries of chosen ones.
func linkedUnits(units []unit, chosen []bool) []int {
	first, toucher := loop.Span(len(units)), map[*loop.Buffer]int{}
	root := func(i int) int {
		for first[i] != i {
			i, first[i] = first[i], first[first[i]]
		}
		return i
	}
	for i, u := range units {
		for _, b := range u.buffers {
			if other, met := toucher[b]; chosen[i] && met {
				first[max(root(i), root(other))] = min(root(i), root(other))
			} else if chosen[i] && b.Role == loop.Temporary {
				toucher[b] = i
			}
		}
	}
	for i := range first {
		first[i] = root(i)
	}
	return first
}

// unit returns the derivation as one unit. It gives the results their role.
func (d *derivation) unit(number int) unit {
	whole := unit{derivation: d}
	for _, u := range d.units {
		whole.absorb(u)
	}
	for _, b := range d.results {
		b.Role, b.Index = loop.Derived, number
	}
	return whole
}

// A derivedStep finds the results of a derivation, or else makes them.
type derivedStep struct {
	steps      []step
	recipe     derived.Recipe
	sources    []int
	slot, size int
	own        derived.Store // if there are no sources
}

func (c *compiler) derivedStep(d *derivation) (step, error) {
	s := &derivedStep{sources: d.sources, slot: firstDerivedSlot + d.results[0].Index}
	for _, b := range d.results {
		c.offsets[b], s.size = s.size, s.size+align.Up(b.Bytes())
	}
	numbered, recipe := slices.Clone(d.results), binary.AppendUvarint(nil, uint64(len(d.results)))
	for _, u := range d.units {
		inner, err := c.loopStep(u)
		if err != nil {
			return nil, err
		}
		s.steps = append(s.steps, inner)
		for spec := range u.kernels {
			recipe = spec.Describe(recipe, c.isa, &numbered)
		}
	}
	s.recipe = unique.Make(string(recipe))
	return s, nil
}

func (s *derivedStep) run(r *run) *backends.Fault {
	fill := func(data []byte) {
		r.memory[s.slot] = data
		for _, inner := range s.steps {
			_ = inner.run(r) // a derivation has no checks, so it cannot fail
		}
	}
	r.sources = r.sources[:0]
	for _, input := range s.sources {
		if input < len(r.stores) && r.stores[input] != nil {
			r.sources = append(r.sources, r.stores[input])
		}
	}
	if len(s.sources) == 0 {
		r.sources = append(r.sources, &s.own)
	}
	if len(r.sources) >= len(s.sources) {
		r.memory[s.slot] = derived.Get(s.recipe, r.sources, s.size, fill)
	} else {
		fill(r.room(s.slot-firstDerivedSlot, s.size))
	}
	clear(r.sources)
	return nil
}

// room returns memory for the results of a derivation, for this run only.
func (r *run) room(number, size int) []byte {
	for len(r.underived) <= number {
		r.underived = append(r.underived, nil)
	}
	if len(r.underived[number]) < size {
		r.underived[number] = align.Bytes(size)
	}
	return r.underived[number]
}
