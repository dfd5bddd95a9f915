package ops

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// The second operand of overlapOp only gives the shape of its result.
var windowsOp, overlapOp *graph.Op

// A geometry says how a convolution or a pooling slides over the last axes of its input.
type geometry struct {
	groups  int
	ceil    bool // whether a last window may hang over the end
	windows []backends.Window
	padding []int
}

func parseGeometry(attr []int) geometry {
	g := geometry{groups: attr[0], ceil: attr[1] == flag(true)}
	for axis := range slices.Chunk(attr[2:], 4) {
		g.windows = append(g.windows, backends.Window{Size: axis[0], Stride: axis[1], Dilation: axis[2]})
		g.padding = append(g.padding, axis[3])
	}
	return g
}

// padCounts returns the geometry's padding for x, as pad takes it.
func (g geometry) padCounts(x graph.Tensor) []int {
	counts := make([]int, 2*(x.Rank()-len(g.padding)))
	for i, n := range g.padding {
		counts = append(counts, n, n+g.overhang(i, x.Dim(i-len(g.padding))))
	}
	return counts
}

// overhang returns how far the last window reaches past the padding of spatial axis i, of this size.
func (g geometry) overhang(i, size int) int {
	w, padding := g.windows[i], g.padding[i]
	room := size + 2*padding - w.Span()
	last := (room + w.Stride - 1) / w.Stride * w.Stride
	if !g.ceil || room <= -w.Stride || last >= size+padding { // a window may not start in the padding at the end
		return 0
	}
	return last - room
}

func (g geometry) windowAttr() []int {
	var attr []int
	for _, w := range g.windows {
		attr = append(attr, w.Size, w.Stride, w.Dilation)
	}
	return attr
}

// slide pads x, of shape [... spatial...], and returns its windows: [... positions... window...].
func (g geometry) slide(x graph.Tensor, fill float64) graph.Tensor {
	x = pad(x, g.padCounts(x), fill)
	for i, w := range g.windows {
		if size := x.Dim(i - len(g.windows)); size < w.Span() {
			refuse("a window that spans %d does not fit in %d elements, padding included", w.Span(), size)
		}
	}
	return windowsOp.Apply(g.windowAttr(), x)
}

// unslide is the adjoint of slide: it adds windows back into a tensor of the shape of like.
func (g geometry) unslide(windows, like graph.Tensor) graph.Tensor {
	counts, shape := g.padCounts(like), like.Shape()
	for i, n := range counts {
		shape[i/2] += n
	}
	padded := Expand(beside(windows, number(0, windows)), shape...)
	return unpad(overlapOp.Apply(g.windowAttr(), windows, padded), counts)
}

func init() {
	windowsOp = primitive("Windows", backends.Windows,
		func(attr []int, in []graph.Type) (graph.Type, error) {
			t, windows := in[0], backends.ParseWindows(attr)
			first := len(t.Shape) - len(windows)
			for i, w := range windows {
				t.Shape[first+i] = w.Count(t.Shape[first+i])
				t.Shape = append(t.Shape, w.Size)
			}
			return t, nil
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor { return overlapOp.Apply(n.Attr(), dy, n.In(0)) })
	overlapOp = primitive("Overlap", backends.Overlap,
		func(_ []int, in []graph.Type) (graph.Type, error) { return in[1], nil },
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i == 1 {
				return graph.Tensor{}
			}
			return windowsOp.Apply(n.Attr(), dy)
		})
}
