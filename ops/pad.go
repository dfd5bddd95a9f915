package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var padOp, padConstantOp, padReflectOp, padReplicateOp, padCircularOp *graph.Op

// Pad adds zeros round x. As in PyTorch, the counts come in pairs, before and after, starting
// with the last axis. A negative count crops.
func Pad(x graph.Tensor, counts ...int) graph.Tensor {
	return padConstantOp.Apply(counts, x, number(0, x))
}

// PadConstant is [Pad], but adds copies of v.
func PadConstant[T graph.Element](x graph.Tensor, v T, counts ...int) graph.Tensor {
	return padConstantOp.Apply(counts, x, operandOf(v).within("PadConstant", x.DType()))
}

// PadReflect is [Pad], but mirrors x about its first and last elements: 3 2 | 1 2 3 | 2 1.
func PadReflect(x graph.Tensor, counts ...int) graph.Tensor { return padReflectOp.Apply(counts, x) }

// PadReplicate is [Pad], but repeats the first and last elements: 1 1 | 1 2 3 | 3 3.
func PadReplicate(x graph.Tensor, counts ...int) graph.Tensor { return padReplicateOp.Apply(counts, x) }

// PadCircular is [Pad], but wraps around what is left of x after cropping: 2 3 | 1 2 3 | 1 2.
func PadCircular(x graph.Tensor, counts ...int) graph.Tensor { return padCircularOp.Apply(counts, x) }

// pad adds before and after each axis of x this many elements of fill. A negative count crops.
func pad(x graph.Tensor, counts []int, fill float64) graph.Tensor {
	return padWith(x, counts, number(fill, x))
}

func padWith(x graph.Tensor, counts []int, fill graph.Tensor) graph.Tensor {
	counts = slices.Clone(counts)
	for axis := range x.Rank() {
		before, after := &counts[2*axis], &counts[2*axis+1]
		if *before < 0 || *after < 0 {
			x = Slice(x, axis, max(-*before, 0), x.Dim(axis)+min(*after, 0))
			*before, *after = max(*before, 0), max(*after, 0)
		}
	}
	if !slices.ContainsFunc(counts, func(n int) bool { return n > 0 }) {
		return x
	}
	return padOp.Apply(counts, x, fill)
}

// unpad undoes pad.
func unpad(x graph.Tensor, counts []int) graph.Tensor {
	negated := make([]int, len(counts))
	for i, n := range counts {
		negated[i] = -n
	}
	return pad(x, negated, 0)
}

func init() {
	padOp = primitive("Pad", backends.Pad,
		func(counts []int, in []graph.Type) (graph.Type, error) {
			for i, n := range counts {
				in[0].Shape[i/2] += n
			}
			return in[0], nil
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			inside := unpad(dy, n.Attr())
			if i == 0 {
				return inside
			}
			return Sub(Sum(dy), Sum(inside))
		})
	padConstantOp = composite("PadConstant", func(pairs []int, in []graph.Tensor) graph.Tensor {
		return padWith(in[0], countsByAxis(in[0], pairs), in[1])
	}, nil)
	padReflectOp = composite("PadReflect", bordered(reflected), nil)
	padReplicateOp = composite("PadReplicate", bordered(replicated), nil)
	padCircularOp = composite("PadCircular", func(pairs []int, in []graph.Tensor) graph.Tensor {
		crops, margins := splitCounts(pairs)
		return bordered(wrapped)(margins, []graph.Tensor{Pad(in[0], crops...)})
	}, nil)
}

// countsByAxis checks counts in the form that [Pad] takes, and returns them as pad takes them.
func countsByAxis(x graph.Tensor, pairs []int) []int {
	if len(pairs)%2 != 0 || len(pairs) > 2*x.Rank() {
		refuse("the counts %v are not pairs for at most %d axes", pairs, x.Rank())
	}
	counts := make([]int, 2*x.Rank())
	for i := 0; i < len(pairs); i += 2 {
		axis, before, after := x.Rank()-1-i/2, pairs[i], pairs[i+1]
		if min(before, after) < -x.Dim(axis) || min(before, 0)+min(after, 0) < -x.Dim(axis) {
			refuse("counts %d and %d crop more than the %d elements of axis %d", before, after, x.Dim(axis), axis)
		}
		if max(before, after) > math.MaxInt/4 {
			refuse("counts %d and %d make too many elements to address", before, after)
		}
		counts[2*axis], counts[2*axis+1] = before, after
	}
	return counts
}

// splitCounts returns the negative counts and the positive ones, each with zeros for the others.
func splitCounts(counts []int) (crops, margins []int) {
	for _, n := range counts {
		crops, margins = append(crops, min(n, 0)), append(margins, max(n, 0))
	}
	return crops, margins
}

// A border returns what a mode of padding puts before and after x along an axis.
type border func(x graph.Tensor, axis, before, after int) (head, tail graph.Tensor)

// bordered returns the expansion of a mode of padding that crops last.
func bordered(mode border) expansion {
	return func(pairs []int, in []graph.Tensor) graph.Tensor {
		x := in[0]
		crops, margins := splitCounts(countsByAxis(x, pairs))
		for axis := range x.Rank() {
			if before, after := margins[2*axis], margins[2*axis+1]; before+after > 0 {
				head, tail := mode(x, axis, before, after)
				x = Concat(axis, head, x, tail)
			}
		}
		return pad(x, crops, 0)
	}
}

func reflected(x graph.Tensor, axis, before, after int) (head, tail graph.Tensor) {
	size := x.Dim(axis)
	if max(before, after) >= size {
		refuse("axis %d has %d elements, too few to reflect %d", axis, size, max(before, after))
	}
	return Flip(Slice(x, axis, 1, 1+before), axis), Flip(Slice(x, axis, size-1-after, size-1), axis)
}

func replicated(x graph.Tensor, axis, before, after int) (head, tail graph.Tensor) {
	size := x.Dim(axis)
	if size == 0 {
		refuse("axis %d has no element to repeat", axis)
	}
	head, tail = Slice(x, axis, 0, 1), Slice(x, axis, size-1, size)
	return Expand(head, resized(x, axis, before)...), Expand(tail, resized(x, axis, after)...)
}

func wrapped(x graph.Tensor, axis, before, after int) (head, tail graph.Tensor) {
	size := x.Dim(axis)
	if max(before, after) > size {
		refuse("axis %d has %d elements, too few to wrap %d", axis, size, max(before, after))
	}
	return Slice(x, axis, size-before, size), Slice(x, axis, 0, after)
}
