package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/internal/loop"
)

// A convolution is a product whose first factor is the 3×3 windows of an image, one
// at every pixel. Its axes are, in order: images..., y, x, the window's y and x, channels, columns.
// Either the windows and channels are reduced, as in a convolution and its input's gradient, or the
// pixels are, as in its weight's gradient.
type convolution struct {
	*loop.Loop
	image, other int // the accesses of the factors
	y            int // the axis
}

// The axes of a convolution, counted from y.
const (
	xAxis = iota + 1
	windowAxis
	_
	channelAxis
	columnAxis
)

func (c convolution) size(axis int) int { return c.Shape[c.y+axis] }

func (c convolution) sumsPixels() bool { return c.Reduced[c.y] }

// asConvolution finds the convolution in a product, by its strides.
func asConvolution(l *loop.Loop) (c convolution, ok bool) {
	a, b, _ := l.Product()
	last := len(l.Shape) - 1
	for _, axis := range l.Axes(false) {
		if axis != last && l.Accesses[b].Strides[axis] != 0 {
			return c, false
		}
	}
	for _, windowsReduced := range []bool{true, false} {
		if order, whole := convolutionAxes(l, a, windowsReduced); order != nil {
			c = convolution{whole.Reorder(order), a, b, len(order) - columnAxis - 1}
			return c, true
		}
	}
	return c, false
}

// convolutionAxes returns l with any window that was joined with the channels cut off them again,
// and its axes in the order of a convolution. The order is nil if there is none.
func convolutionAxes(l *loop.Loop, image int, windowsReduced bool) ([]int, *loop.Loop) {
	sides := func() (pixels, windows []int) {
		for _, axis := range loop.MemoryOrder(l.Shape, loop.Span(len(l.Shape)-1), l.Accesses[image]) {
			if l.Reduced[axis] == windowsReduced {
				windows = append(windows, axis)
			} else {
				pixels = append(pixels, axis)
			}
		}
		return pixels, windows
	}
	pixels, windows := sides()
	if len(windows) == 2 && l.Shape[windows[1]]%tapSide == 0 {
		l = l.Split(windows[1], l.Shape[windows[1]]/tapSide)[0]
		pixels, windows = sides()
	}
	if len(windows) != 3 || len(pixels) < 2 {
		return nil, nil
	}
	strides := l.Accesses[image].Strides
	if strides[windows[2]] == strides[pixels[len(pixels)-1]] {
		windows = []int{windows[1], windows[2], windows[0]} // the channels come first in memory
	}
	for i, pixel := range pixels[len(pixels)-2:] {
		if l.Shape[windows[i]] != tapSide || strides[windows[i]] != strides[pixel] {
			return nil, nil
		}
	}
	return slices.Concat(pixels, windows, []int{len(l.Shape) - 1}), l
}

// A region is patches of pixels, all of one height and width. Its loop has the axes of a
// convolution, but y and x count patches.
type region struct {
	*loop.Loop
	height, width int
}

// regions covers the pixels with whole patches, and with smaller ones along the edges.
func (c convolution) regions() (all []region) {
	for _, rows := range c.Split(c.y, outSide) {
		for _, l := range rows.Split(c.y+2, outSide) {
			patches := slices.DeleteFunc(loop.Span(len(l.Shape)), func(axis int) bool { return axis == c.y+1 || axis == c.y+3 })
			all = append(all, region{l.Reorder(patches), l.Shape[c.y+1], l.Shape[c.y+3]})
		}
	}
	return all
}

// patchAxes returns the axes that count patches.
func (r region) patchAxes() []int { return loop.Span(len(r.Shape) - columnAxis + xAxis) }

// unroll cuts what each task of a region covers into parts of at most this many patches.
func (r region) unroll(grid, limit int) (parts []region) {
	b := budget{r.patchAxes()[grid:], limit, single}
	at, chunk, ok := b.cut(r.Loop)
	if !ok {
		return []region{r}
	}
	for _, piece := range r.Split(b.axes[at], chunk) {
		for _, l := range piece.Unroll(b.axes[:at+1]) {
			parts = append(parts, region{l, r.height, r.width})
		}
	}
	return parts
}

// patches returns how many patches the convolution has.
func (c convolution) patches() int {
	return c.Count(loop.Span(c.y)) * ceilDiv(c.size(0), outSide) * ceilDiv(c.size(xAxis), outSide)
}

// moved returns a, which is or follows access number i of the convolution, at a place along two
// of the convolution's axes from first on.
func (c convolution) moved(a loop.Access, i, first, down, across int) loop.Access {
	strides := c.Accesses[i].Strides[c.y+first:]
	a.Offset += down*strides[0] + across*strides[1]
	return a
}

// pixels returns the loop of a region with two more axes, down and across a patch.
func (c convolution) pixels(r region) *loop.Loop {
	l := r.Remap(append(r.Parts(loop.Span(len(r.Shape))), loop.Part{Size: r.height}, loop.Part{Size: r.width}))
	for i, a := range l.Accesses {
		copy(a.Strides[len(r.Shape):], c.Accesses[i].Strides[c.y:])
	}
	return l
}
