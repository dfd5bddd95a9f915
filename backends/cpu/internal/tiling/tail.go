package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// minTailWork is the fewest multiply-adds in a column that repay another kernel for it.
const minTailWork = 1 << 16

// splitTail returns a product without the few columns that would leave most of a last vector empty, and a
// loop that does those with its vectors along another axis. That is nil if there is no faster way.
func (t *Tiler) splitTail(l *loop.Loop) (body, tail *loop.Loop) {
	a, b, _ := l.Product()
	lanes, last, strides := t.lanes(l), len(l.Shape)-1, l.Accesses[a].Strides
	columns, reduced := l.Shape[last], l.Axes(true)
	left, along := columns%lanes, slices.Index(strides, 1)
	if !t.generates || t.Pairs || len(l.Sums()) > 1 || columns < lanes || columns > 8*lanes || left == 0 || along < 0 ||
		l.Len()/columns < minTailWork || l.Count(reduced) < 8*lanes || !kernel.Vectorial(l, along) {
		return l, nil
	}
	body, tail = l.Clone(), l.Clone()
	body.Shape[last], tail.Shape[last] = columns-left, left
	for i, access := range l.Accesses {
		tail.Accesses[i].Offset += (columns - left) * access.Strides[last]
	}
	contract := l.Sums()[0]
	in, others := l.Code[contract], slices.DeleteFunc(l.Axes(false), func(axis int) bool { return axis == along })
	switch {
	case !l.Reduced[along] && l.Accesses[b].Strides[along] == 0 && l.Shape[along] >= 2*lanes && left <= lanes*3/8:
		tail.Code[contract].In[0], tail.Code[contract].In[1] = in.In[1], in.In[0] // the factors change places
		return body, tail.Reorder(slices.Concat(others, reduced, []int{along}))
	case l.Reduced[along] && l.Shape[along] >= 4*lanes && left <= lanes/8 && l.Cost() <= 8:
		reduced = slices.DeleteFunc(reduced, func(axis int) bool { return axis == along })
		return body, summed(tail).Reorder(slices.Concat(others, reduced, []int{along})).Coalesce()
	}
	return l, nil
}
