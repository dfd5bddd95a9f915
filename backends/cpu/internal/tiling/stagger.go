package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A weight's gradient sums down the rows of both its factors. Where those lie a large power of two apart,
// they compete for a few sets of the caches, and would have to be packed. A temporary can be made
// with a cache line between its rows instead.

// crowdedStride is the bytes at whose multiples rows compete.
const crowdedStride = 1 << 10

// Stagger lengthens the rows of the temporaries that products sum down, wherever all their users allow it.
func Stagger(steps []*fuse.Step) {
	var buffers []*loop.Buffer
	widths := map[*loop.Buffer]int{}
	for _, s := range steps {
		for _, factor := range crowdedFactors(s.Loop) {
			if widths[factor.Buffer] == 0 {
				buffers, widths[factor.Buffer] = append(buffers, factor.Buffer), factor.Strides[0]
			}
		}
	}
	if buffers == nil {
		return
	}
	// Temporaries of one length can be written over one another, as an activation is over its dropout mask.
	// Only loops can leave gaps, so a length that any other step uses stays as it is.
	users, fixed := map[*loop.Buffer][]*fuse.Step{}, map[int]bool{}
	for _, s := range steps {
		for _, b := range s.Buffers() {
			if s.Loop == nil && b.Role == loop.Temporary {
				fixed[b.Len] = true
			}
			if widths[b] > 0 {
				users[b] = slices.Compact(append(users[b], s))
			}
		}
	}
	for _, b := range buffers {
		if !fixed[b.Len] {
			staggering{b, widths[b], align.Line / b.DType.Size()}.apply(users[b])
		}
	}
}

// crowdedFactors returns the factors of a matrix product that are worth staggering, with only their stride along its sum.
func crowdedFactors(l *loop.Loop) (crowded []loop.Access) {
	if l == nil {
		return nil
	}
	a, b, ok := l.Product()
	if !ok {
		return nil
	}
	l = l.Coalesce()
	if reduced := l.Axes(true); len(reduced) == 1 {
		for _, factor := range []loop.Access{l.Accesses[a], l.Accesses[b]} {
			factor.Strides = factor.Strides[reduced[0]:][:1]
			if stride := factor.Strides[0] * factor.Buffer.DType.Size(); factor.Buffer.Role == loop.Temporary &&
				stride%crowdedStride == 0 && stride*l.Count(reduced) > panelBytes && factor.Buffer.Len%factor.Strides[0] == 0 {
				crowded = append(crowded, factor)
			}
		}
	}
	return crowded
}

// A staggering puts a gap after each row of a buffer. It counts in elements.
type staggering struct {
	buffer     *loop.Buffer
	width, gap int
}

// apply changes all of the buffer's users, or none.
func (s staggering) apply(users []*fuse.Step) {
	loops := make([]*loop.Loop, len(users))
	for i, user := range users {
		if loops[i] = s.loop(user.Loop); loops[i] == nil {
			return
		}
	}
	for i, user := range users {
		user.Loop = loops[i]
	}
	s.buffer.Len = s.moved(s.buffer.Len)
}

// moved returns what a distance in the buffer becomes.
func (s staggering) moved(distance int) int { return distance + distance/s.width*s.gap }

// loop returns l on the staggered buffer, or nil if one of its axes would have to cross a gap.
func (s staggering) loop(l *loop.Loop) *loop.Loop {
	_, _, product := l.Product()
	for i := range l.Accesses {
		for axis := 0; l.Accesses[i].Buffer == s.buffer && axis < len(l.Shape) && !product; axis++ {
			stride, size := l.Accesses[i].Strides[axis], l.Shape[axis]
			if stride > 0 && stride < s.width && stride*size > s.width && s.width%stride == 0 && stride*size%s.width == 0 {
				l = l.Split(axis, s.width/stride)[0]
			}
		}
	}
	l = l.Clone()
	for i, a := range l.Accesses {
		if a.Buffer != s.buffer {
			continue
		}
		inRow := loop.Access{Offset: a.Offset % s.width}
		moved := loop.Access{Buffer: a.Buffer, Offset: s.moved(a.Offset)}
		for _, stride := range a.Strides {
			inRow.Strides, moved.Strides = append(inRow.Strides, stride%s.width), append(moved.Strides, s.moved(stride))
		}
		for _, shift := range a.Shifts {
			inRow.Shifts = append(inRow.Shifts, loop.Shift{Stride: shift.Stride % s.width, Limit: shift.Limit})
			shift.Stride = s.moved(shift.Stride)
			moved.Shifts = append(moved.Shifts, shift)
		}
		if low, high := inRow.Extent(l.Shape); low < 0 || high > s.width {
			return nil
		}
		l.Accesses[i] = moved
	}
	return l
}
