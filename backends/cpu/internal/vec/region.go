package vec

import (
	"cmp"
	"slices"
)

// A region is the body of a Loop or an IfAny. Two paths meet at its edge, so it must
// end with every outer value where it was at the start.
type region struct {
	start  int32
	owners owners
	saved  [registerClasses][maxRegisters]bool
}

func (a *allocator) enterRegion() {
	entry := region{start: a.pos, owners: a.owners}
	for c, registers := range a.registers {
		for _, r := range registers {
			v := &a.values[a.owners[c][r]]
			v.saved = v.saved && !v.mutable // the body may change it
			entry.saved[c][r] = v.saved
		}
	}
	a.regions = append(a.regions, entry)
}

func (a *allocator) leaveRegion() {
	entry := &a.regions[len(a.regions)-1]
	for c, registers := range a.registers {
		for _, r := range registers {
			now, before := a.owners[c][r], entry.owners[c][r]
			if now != before && a.live(now) && (a.live(before) || a.isVisitor(now)) {
				a.evict(now)
			}
		}
		for _, r := range registers {
			if v := entry.owners[c][r]; a.live(v) {
				if a.owners[c][r] != v {
					a.reload(v, r)
				}
				a.values[v].saved = entry.saved[c][r]
			}
		}
	}
	a.regions = a.regions[:len(a.regions)-1]
}

// isVisitor reports whether v is an outer value in a register that it must leave by
// the end of the innermost region.
func (a *allocator) isVisitor(v id) bool {
	if len(a.regions) == 0 {
		return false
	}
	entry, value := &a.regions[len(a.regions)-1], &a.values[v]
	return value.start < entry.start && value.register != inMemory && entry.owners[value.class][value.register] != v
}

// prepareLoop makes room for the loop's own values and gives the remaining registers
// to the hottest outer ones, so that spills and reloads happen before it.
func (a *allocator) prepareLoop(end int32) {
	used, peak := a.surveyLoop(end)
	for c := general; c < registerClasses; c++ {
		var candidates []id
		for _, v := range used {
			if a.values[v].class == c {
				candidates = append(candidates, v)
			}
		}
		room := len(a.registers[c]) - int(peak[c])
		if len(candidates) > room {
			room-- // the others take turns in one register
		}
		for _, r := range a.registers[c] {
			if v := a.owners[c][r]; a.live(v) && a.heat[v] == 0 {
				candidates = append(candidates, v)
			}
		}
		a.keepHottest(candidates, max(room, 0))
	}
	for _, v := range used {
		a.heat[v] = 0
	}
}

// surveyLoop returns the outer values that the loop uses, having set their heat, and
// the most values of its own that are live at once. It ignores the bodies of IfAny.
func (a *allocator) surveyLoop(end int32) (used []id, peak [registerClasses]int32) {
	var live [registerClasses]int32
	depth, coldUntil := 0, int32(0)
	for pos := a.pos + 1; pos < end; pos++ {
		for c, change := range a.pressure[pos] {
			live[c] += change
		}
		if pos < coldUntil {
			continue
		}
		switch in := &a.code[pos]; in.op {
		case opIf:
			coldUntil = in.offset
		case opLoop:
			depth++
		case opEndLoop:
			depth--
		}
		for c := range peak {
			peak[c] = max(peak[c], live[c])
		}
		for _, v := range a.code[pos].operands {
			if v > 0 && a.values[v].start < a.pos {
				if a.heat[v] == 0 {
					used = append(used, v)
				}
				a.heat[v] += float32(uint64(1) << min(4*depth, 60)) // as if each inner loop ran 16 times
			}
		}
	}
	return used, peak
}

// keepHottest leaves at most n of the candidates in registers.
func (a *allocator) keepHottest(candidates []id, n int) {
	if len(candidates) > n {
		slices.SortStableFunc(candidates, func(v, w id) int {
			return cmp.Or(cmp.Compare(a.heat[w], a.heat[v]), cmp.Compare(a.distance(v), a.distance(w)))
		})
		for _, v := range candidates[n:] {
			if a.values[v].register != inMemory {
				a.evict(v)
			}
		}
		candidates = candidates[:n]
	}
	for _, v := range candidates {
		if value := &a.values[v]; value.register == inMemory {
			a.reload(v, a.freeRegister(value.class))
		}
	}
}
