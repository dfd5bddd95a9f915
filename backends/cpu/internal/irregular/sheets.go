package irregular

import (
	"slices"

	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
)

// An axis is a length, and the stride of each operand along it.
type axis struct {
	len     int
	strides places
}

func (p places) plus(n int, strides *places) places {
	for i := range p {
		p[i] += n * strides[i]
	}
	return p
}

// A sheet is some lines side by side: along runs down a line, and across from one to the next.
type sheet struct {
	start         places
	along, across axis
}

// sheets are all the lines along a primitive's axis.
type sheets struct {
	outer         []axis
	along, across axis
}

// sheetsOf returns the lines of a shape. The operand looked, if there is one, is looked up by an
// index and not walked along: its stride on the axis is returned apart.
func sheetsOf(s *fuse.Step, shape []int, looked int) (all sheets, lookStride int) {
	along := s.Node.Attr[0]
	l := loop.New(shape)
	for _, o := range slices.Concat(s.In, s.Out) {
		l.Accesses = append(l.Accesses, o.Access)
	}
	axisAt := func(l *loop.Loop, i int) axis {
		a := axis{len: l.Shape[i]}
		for j, access := range l.Accesses {
			a.strides[j] = access.Strides[i]
		}
		return a
	}
	all.along, all.across = axisAt(l, along), axis{len: 1}
	if looked >= 0 {
		lookStride, all.along.strides[looked] = all.along.strides[looked], 0
	}
	l = l.Reorder(slices.Delete(loop.Span(len(shape)), along, along+1)).Coalesce()
	for i := range l.Shape {
		all.outer = append(all.outer, axisAt(l, i))
	}
	if last := len(all.outer) - 1; last >= 0 {
		all.outer, all.across = all.outer[:last], all.outer[last]
	}
	return all, lookStride
}

// wide reports whether an operand is more nearly contiguous across the lines than along them.
func (all sheets) wide(operand int) bool {
	across, along := all.across.strides[operand], all.along.strides[operand]
	return all.across.len > 1 && (all.along.len == 1 || max(across, -across) < max(along, -along))
}

// kernel returns the kernel that does every line, in sheets at most this long and this wide.
func (all sheets) kernel(length, width int, do func(sheet, *Args, *Scratch)) Kernel {
	length, width = min(length, all.along.len), min(width, all.across.len)
	lengths, widths := (all.along.len+length-1)/length, (all.across.len+width-1)/width
	count := lengths * widths
	for _, a := range all.outer {
		count *= a.len
	}
	perTask := max(taskLen/(length*width), 1)
	return Kernel{(count + perTask - 1) / perTask, func(task int, args *Args, scratch *Scratch) {
		for i := task * perTask; i < min((task+1)*perTask, count); i++ {
			s := sheet{args.Start, all.along, all.across}
			down, over, rest := i%lengths*length, i/lengths%widths*width, i/lengths/widths
			s.start = s.start.plus(down, &s.along.strides).plus(over, &s.across.strides)
			s.along.len, s.across.len = min(length, s.along.len-down), min(width, s.across.len-over)
			for j := len(all.outer) - 1; j >= 0; j-- {
				a := &all.outer[j]
				s.start, rest = s.start.plus(rest%a.len, &a.strides), rest/a.len
			}
			do(s, args, scratch)
		}
	}}
}

// runs returns a sheet as runs of elements that lie close together: how to step from one run to
// the next, and within one. Either way, each line is taken in order.
func (s *sheet) runs(wide bool) (between, within *axis) {
	if wide {
		return &s.along, &s.across
	}
	return &s.across, &s.along
}
