package loop

import (
	"fmt"
	"strings"

	"github.com/tapir/tapir/backends"
)

// DType returns the type that the loop mostly computes in.
func (l *Loop) DType() backends.DType {
	if a, _, ok := l.Product(); ok {
		return l.Accesses[a].Buffer.DType
	}
	return l.Code[l.Sinks[0].Value].DType
}

// Sizes returns the dimensions of a product, or else the sizes of the axes, with a Σ before those that are reduced.
func (l *Loop) Sizes() string {
	if a, b, ok := l.Product(); ok {
		return l.dimensions(a, b)
	}
	sizes := make([]string, len(l.Shape))
	for axis, size := range l.Shape {
		if sizes[axis] = fmt.Sprint(size); l.Reduced[axis] {
			sizes[axis] = "Σ" + sizes[axis]
		}
	}
	return "[" + strings.Join(sizes, " ") + "]"
}

// dimensions returns the sizes of a product. Vectors run along N.
func (l *Loop) dimensions(a, b int) string {
	batch, m, n := 1, 1, len(l.Sums())
	for _, axis := range l.Axes(false) {
		switch {
		case l.Accesses[a].Strides[axis] == 0:
			n *= l.Shape[axis]
		case l.Accesses[b].Strides[axis] == 0:
			m *= l.Shape[axis]
		default:
			batch *= l.Shape[axis]
		}
	}
	sizes := fmt.Sprintf("M=%d N=%d K=%d", m, n, l.Count(l.Axes(true)))
	if batch > 1 {
		return fmt.Sprintf("%d× %s", batch, sizes)
	}
	return sizes
}
