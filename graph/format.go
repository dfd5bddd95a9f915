package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tapir/tapir/backends"
)

const (
	maxPrinted  = 1000 // elements, beyond which a tensor is elided
	edgePrinted = 3    // entries that are then left at each end of an axis
)

// String returns x as [Tensor.Format] prints it with %v.
func (x Tensor) String() string { return fmt.Sprint(x) }

// Format prints x like nested Go slices, with a matrix in aligned rows:
//
//	[[  1 2]
//	 [0.5 4]]
//
// The verb and its flags, as in %.3f, apply to each element. Of a tensor with more than 1000
// elements, only the ends of each axis are shown, and then its type. Printing a pending tensor
// computes it; one that has no elements to show gives its type and the reason.
func (x Tensor) Format(f fmt.State, verb rune) {
	_, _ = f.Write([]byte(x.text(fmt.FormatString(f, verb), verb))) // fmt.State does not fail
}

func (x Tensor) text(format string, verb rune) string {
	if !x.Defined() {
		return "<zero Tensor>"
	}
	if err, failed := Try(func() { x = x.plain("Format") }).(*Error); failed {
		return fmt.Sprintf("<%v: %v>", x.layout.Type, err.Err)
	}
	if x.Len() == 0 && x.Rank() > 1 {
		return fmt.Sprintf("[] (%v)", x.layout.Type)
	}
	if verb == 's' {
		format = format[:len(format)-1] + "v"
	}
	p := printer{x: x, format: format, asFloat: strings.ContainsRune("eEfFgG", verb), shown: shownEntries(x.layout)}
	p.print(0, 0)
	if x.Rank() > 1 { // again, now that the widest element is known
		p.out.Reset()
		p.width = p.widest
		p.print(0, 0)
	}
	if x.Len() > maxPrinted {
		fmt.Fprintf(&p.out, " (%v)", x.layout.Type)
	}
	return p.out.String()
}

// shownEntries returns how many entries to print along each axis: at most maxPrinted elements in all.
func shownEntries(l *layout) []int {
	shown := slices.Clone(l.Shape)
	if l.len <= maxPrinted {
		return shown
	}
	room := maxPrinted
	for axis, size := range slices.Backward(l.Shape) {
		shown[axis] = min(size, 2*edgePrinted, room)
		room /= shown[axis]
	}
	return shown
}

type printer struct {
	x       Tensor // plain
	format  string // of one element
	asFloat bool   // whether the format is one for floats
	shown   []int

	width, widest int
	out           strings.Builder
}

// print prints the part of the tensor that has the axes from axis on, and starts at an offset.
func (p *printer) print(axis, offset int) {
	l := p.x.layout
	if axis == len(l.Shape) {
		text := fmt.Sprintf(p.format, p.value(p.x.element(offset)))
		p.widest = max(p.widest, len(text))
		fmt.Fprintf(&p.out, "%*s", p.width, text)
		return
	}
	separator := " "
	if inner := len(l.Shape) - 1 - axis; inner > 0 {
		separator = strings.Repeat("\n", min(inner, 2)) + strings.Repeat(" ", axis+1)
	}
	size, shown := l.Shape[axis], p.shown[axis]
	p.out.WriteByte('[')
	for i := 0; i < size; i++ {
		if i > 0 {
			p.out.WriteString(separator)
		}
		if shown < size && i == (shown+1)/2 {
			p.out.WriteString("...")
			i = size - shown/2 - 1
			continue
		}
		p.print(axis+1, offset+i*l.strides[axis])
	}
	p.out.WriteByte(']')
}

// value returns an element as a Go value that suits the format.
func (p *printer) value(s backends.Scalar) any {
	switch d := p.x.DType(); {
	case d.IsFloat() && d != Float64:
		return float32(s.Float())
	case d == Float64 || p.asFloat:
		return Float64.Convert(s, d).Float()
	case d == Bool:
		return s != 0
	case d.IsUnsigned():
		return uint64(s)
	}
	return int64(s)
}
