package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

const (
	minTaskCycles   = 1 << 12 // less is not worth handing to another core
	maxTaskElements = 1 << 15
	wantedTasks     = 32
	maxStrip        = 1 << 10 // how much of the last axis a task takes, when it walks other axes within
	maxSquareStrip  = 1 << 7
	transposeCycles = 12 // for a vector
	// A loop that transposes, or has so many accesses, touches lines that the processor does not foresee.
	manyAccesses, missCycles = 16, 4
)

// plain cuts up a loop that is not a product.
func (t *Tiler) plain(l *loop.Loop, w *work) {
	if len(l.Shape) == 0 {
		l = l.Remap([]loop.Part{{Size: 1}})
	}
	lanes := t.lanes(l)
	s := t.orient(t.packCrossing(l, lanes), lanes)
	last := len(s.Shape) - 1
	cycles := (s.Cost()+2*len(s.Accesses))/2 + 1 // for a vector
	if s.Across {
		cycles += transposeCycles
	}
	if s.Across || len(s.Accesses) > manyAccesses {
		cycles += missCycles * len(s.Accesses)
	}
	w.Cycles += cycles * s.Len() / min(lanes, s.Shape[last])
	elements := min(max(s.Len()/t.wantedTasks(), minTaskCycles/cycles*lanes), maxTaskElements)
	granule := func(l *loop.Loop) func(int) int {
		return func(axis int) int {
			switch len(l.Shape) - 1 - axis {
			case 0:
				return 4 * lanes
			case 1:
				if s.Across {
					return lanes
				}
			}
			return 1
		}
	}

	pieces := []*loop.Loop{s.Loop}
	strip := 1
	if !s.Reduced[last] {
		strip = min(s.Shape[last], maxStrip)
	}
	reduced := budget{s.Axes(true), max(maxTaskElements/strip, 1), granule(s.Loop)}
	if at, chunk, ok := reduced.cut(s.Loop); ok {
		var total *loop.Loop
		pieces, total = s.SplitReduction(reduced.axes[at], chunk)
		w.totals = append(w.totals, total)
	}
	for _, piece := range pieces {
		for _, s.Loop = range t.strips(piece, s.Across, lanes) {
			kept := s.Axes(false)
			if last := len(s.Shape) - 1; !s.Reduced[last] && len(kept) <= last {
				kept = kept[:len(kept)-1] // the strip is whole, and lies inside the reduced axes
			}
			w.tasks(s, budget{kept, elements * s.Count(kept) / s.Len(), granule(s.Loop)})
		}
	}
}

// strips orders a loop's axes as kept, reduced, last. Where a task walks the others within a
// stretch of the last axis, it cuts that axis into strips.
func (t *Tiler) strips(l *loop.Loop, across bool, lanes int) []*loop.Loop {
	last := len(l.Shape) - 1
	pieces := []*loop.Loop{l}
	switch {
	case across && l.Shape[last] > maxSquareStrip:
		pieces = l.Split(last, evenChunk(l.Shape[last], maxSquareStrip, lanes))
		for i, piece := range pieces {
			pieces[i] = piece.Reorder(append(loop.Span(last-1), last, last-1, last+1))
		}
		return pieces
	case !l.Reduced[last] && slices.Contains(l.Reduced, true):
		pieces = l.Split(last, evenChunk(l.Shape[last], maxStrip, lanes))
	}
	for i, piece := range pieces {
		last := len(piece.Shape) - 1
		outer := slices.DeleteFunc(slices.Concat(piece.Axes(false), piece.Axes(true)), func(axis int) bool { return axis == last })
		pieces[i] = piece.Reorder(append(outer, last))
	}
	return pieces
}

func (t *Tiler) lanes(l *loop.Loop) int { return t.vectorBytes / max(l.LaneBytes(), 4) }

// orient moves to the end the axis that vectors are best laid along, and decides whether to
// transpose loads in squares. The loop's own last axis wins ties.
func (t *Tiler) orient(l *loop.Loop, lanes int) (best kernel.Spec) {
	axes := loop.Span(len(l.Shape))
	var lowest float64
	var order []int
	for _, last := range slices.Backward(axes) {
		for across := -1; across < len(axes); across++ {
			if across == last || across >= 0 && !squarable(l, across, last, lanes) {
				continue
			}
			if cost := walkCost(l, across, last, lanes); order == nil || cost < lowest {
				order = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == across || axis == last })
				if best.Across = across >= 0; best.Across {
					order = append(order, across)
				}
				order, lowest = append(order, last), cost
			}
		}
	}
	best.Loop = l.Reorder(order)
	return best
}

// maxSquareCost bounds the code that is repeated for every row of a square.
const maxSquareCost = 64

func squarable(l *loop.Loop, across, last, lanes int) bool {
	return !slices.Contains(l.Reduced, true) && l.Shape[across] >= lanes/4 && l.Cost() <= maxSquareCost && kernel.Vectorial(l, last) &&
		slices.ContainsFunc(l.Loads(), func(a loop.Access) bool { return kernel.Transposed(a, across, last) })
}

// walkCost estimates the instructions for one index, with vectors along an axis, and squares
// across another unless that is -1.
func walkCost(l *loop.Loop, across, last, lanes int) float64 {
	if !kernel.Vectorial(l, last) {
		lanes = 1
	}
	filled := func(axis int) float64 { return float64(l.Shape[axis]) / float64(ceilDiv(l.Shape[axis], lanes)) }
	perVector, perElement := float64(l.Cost()+1), 0.0
	for i, a := range l.Accesses {
		sink := slices.IndexFunc(l.Sinks, func(s loop.Sink) bool { return s.Access == i })
		share := 1.0 // of the indices at which the access happens
		if sink >= 0 && l.Sinks[sink].Late {
			share /= float64(l.Count(l.Axes(true)))
		}
		switch stride := a.Strides[last]; {
		case !a.Strided(last) || stride == -1 && sink < 0:
			perVector += share
		case sink < 0 && across >= 0 && kernel.Transposed(a, across, last):
			perVector += 5 * float64(lanes) / filled(across)
		case max(stride, -stride) <= 4 && sink < 0:
			perElement += 1.5 * share
		case sink < 0:
			perElement += 2 * share
		default:
			perElement += 3 * share
		}
	}
	if l.Reduced[last] {
		const foldCost = 16
		perElement += foldCost / float64(l.Count(l.Axes(true)))
	}
	return perVector/filled(last) + perElement
}
