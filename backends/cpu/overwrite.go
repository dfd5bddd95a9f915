package cpu

import (
	"cmp"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/tiling"
	"github.com/tapir/tapir/backends/internal/loop"
)

// lifetimes says when a plan uses its inputs and outputs, counting its steps from 1.
type lifetimes struct {
	lastRead, firstWrite map[int]int
	heirs                map[int][]int // the outputs that may replace an input within the last step to read it
}

// CanOverwrite implements [backends.Overwriter].
func (l *lifetimes) CanOverwrite(output, input int) bool {
	read, write := l.lastRead[input], l.firstWrite[output]
	return read < write || read == write && slices.Contains(l.heirs[input], output)
}

func lifetimesOf(units []unit) lifetimes {
	l := lifetimes{map[int]int{}, map[int]int{}, map[int][]int{}}
	for i, u := range slices.Backward(units) {
		for _, b := range u.buffers {
			switch {
			case b.Role == loop.Output:
				l.firstWrite[b.Index] = i + 1
			case b.Role == loop.Input && l.lastRead[b.Index] == 0:
				l.lastRead[b.Index] = i + 1
				for _, heir := range u.heirs(b) {
					if heir.Role == loop.Output {
						l.heirs[b.Index] = append(l.heirs[b.Index], heir.Index)
					}
				}
			}
		}
	}
	return l
}

// heirs returns the buffers that replace a buffer, element for element, in every kernel that
// touches either.
func (u *unit) heirs(old *loop.Buffer) (heirs []*loop.Buffer) {
	for _, tile := range u.Tiles {
		for _, k := range tile.Kernels {
			for _, sink := range k.Sinks {
				if b := k.Accesses[sink.Access].Buffer; b != old && !slices.Contains(heirs, b) && replaces(k.Loop, b, old) {
					heirs = append(heirs, b)
				}
			}
		}
	}
	return slices.DeleteFunc(heirs, func(heir *loop.Buffer) bool {
		return slices.ContainsFunc(u.Tiles, func(tile tiling.Tile) bool {
			return slices.ContainsFunc(tile.Kernels, func(k kernel.Spec) bool {
				touches := slices.ContainsFunc(k.Accesses, func(a loop.Access) bool { return a.Buffer == old || a.Buffer == heir })
				return touches && !replaces(k.Loop, heir, old)
			})
		})
	})
}

// minInherited is the least size of a temporary buffer that is worth overwriting in place.
const minInherited = 16 << 10

// inheritances returns the temporary buffers that can take over the memory of one whose last use
// makes them, and whose memory each has in the end. That memory is in the cache already.
func inheritances(units []unit) map[*loop.Buffer]*loop.Buffer {
	first, last, owners := map[*loop.Buffer]int{}, map[*loop.Buffer]int{}, map[*loop.Buffer]*loop.Buffer{}
	for i, u := range units {
		for _, b := range u.buffers {
			if last[b] = i; first[b] == 0 {
				first[b] = i + 1
			}
		}
	}
	for i, u := range units {
		for _, old := range u.buffers {
			if old.Role != loop.Temporary || old.Bytes() < minInherited || last[old] != i || first[old] == i+1 {
				continue
			}
			last[old] = -1
			for _, heir := range u.heirs(old) {
				if heir.Role == loop.Temporary && first[heir] == i+1 && owners[heir] == nil && heir.Len == old.Len {
					owners[heir] = cmp.Or(owners[old], old)
					break
				}
			}
		}
	}
	return owners
}

// replaces reports whether a loop reads a buffer only at the one element of the heir that it stores,
// and has no more use for it once that value is known.
func replaces(l *loop.Loop, heir, old *loop.Buffer) bool {
	at := slices.IndexFunc(l.Sinks, func(s loop.Sink) bool { return l.Accesses[s.Access].Buffer == heir })
	if at < 0 || heir.DType != old.DType {
		return false
	}
	sink, reads := l.Sinks[at], false
	for i, a := range l.Accesses {
		if len(a.Shifts) > 0 || a.Buffer == heir && i != sink.Access {
			return false
		}
		if a.Buffer == old {
			if a.Buffer, reads = heir, true; !a.Equal(l.Accesses[sink.Access]) {
				return false
			}
		}
	}
	loads := func(value int) bool {
		return l.Code[value].Op == backends.Input && l.Accesses[l.Code[value].Access].Buffer == old
	}
	needed := make([]bool, len(l.Code))
	needed[sink.Value] = true
	for i, in := range slices.Backward(l.Code) {
		for _, operand := range in.Operands() {
			if !needed[i] && loads(operand) {
				return false
			}
			needed[operand] = needed[operand] || needed[i]
		}
	}
	return reads && !slices.ContainsFunc(l.Sinks, func(s loop.Sink) bool { return loads(s.Value) })
}
