package cpu

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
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
				if heirs := u.heirs(b); len(heirs) > 0 {
					l.heirs[b.Index] = heirs
				}
			}
		}
	}
	return l
}

// heirs returns the outputs that replace an input, element for element, in every tile that reads it.
func (u *unit) heirs(input *loop.Buffer) (outputs []int) {
	first := true
	var kernels []kernel.Spec
	for _, tile := range u.Tiles {
		kernels = append(kernels, tile.Kernels...)
	}
	for _, tile := range kernels {
		if !slices.Contains(tile.Buffers(nil), input) {
			continue
		}
		var here []int
		for _, sink := range tile.Sinks {
			to := tile.Accesses[sink.Access].Buffer
			if to.Role == loop.Output && (first || slices.Contains(outputs, to.Index)) && replaces(tile.Loop, sink, input) {
				here = append(here, to.Index)
			}
		}
		outputs, first = here, false
	}
	return outputs
}

// replaces reports whether a loop reads an input only at the element that a sink stores, and has
// no more use for it once the sink's value is known.
func replaces(l *loop.Loop, sink loop.Sink, input *loop.Buffer) bool {
	to := l.Accesses[sink.Access]
	to.Buffer = input
	if slices.ContainsFunc(l.Accesses, func(a loop.Access) bool { return len(a.Shifts) > 0 || a.Buffer == input && !a.Equal(to) }) {
		return false
	}
	loads := func(value int) bool {
		return l.Code[value].Op == backends.Input && l.Accesses[l.Code[value].Access].Buffer == input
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
	return !slices.ContainsFunc(l.Sinks, func(s loop.Sink) bool { return loads(s.Value) })
}
