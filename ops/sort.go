package ops

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var orderOp, argSortOp, sortOp, topKOp, maxWithIndexOp, minWithIndexOp *graph.Op

// An Order is a direction to sort in. NaN counts as the largest number, and ties keep their order.
type Order bool

// The orders.
const (
	Ascending  Order = false
	Descending Order = true
)

// ArgSort returns the int64 indices that sort x along an axis.
func ArgSort(x graph.Tensor, axis int, order Order) graph.Tensor {
	return argSortOp.Apply([]int{axis, flag(bool(order))}, x)
}

// Sort returns x sorted along an axis, and the int64 indices that its elements came from.
func Sort(x graph.Tensor, axis int, order Order) (values, indices graph.Tensor) {
	return chosen(sortOp, x, axis, flag(bool(order)))
}

// TopK returns the first k results of [Sort]: with [Descending], the k largest.
func TopK(x graph.Tensor, k, axis int, order Order) (values, indices graph.Tensor) {
	return chosen(topKOp, x, axis, flag(bool(order)), k)
}

// MaxWithIndex returns the largest elements along an axis, and their [ArgMax]. Unlike [Max], it
// gives the first of tied elements the whole gradient.
func MaxWithIndex(x graph.Tensor, axis int) (values, indices graph.Tensor) {
	return chosen(maxWithIndexOp, x, axis)
}

// MinWithIndex is [MaxWithIndex] for the smallest elements.
func MinWithIndex(x graph.Tensor, axis int) (values, indices graph.Tensor) {
	return chosen(minWithIndexOp, x, axis)
}

func chosen(op *graph.Op, x graph.Tensor, attr ...int) (values, indices graph.Tensor) {
	results := op.Append(make([]graph.Tensor, 0, 2), attr, x)
	return results[0], results[1]
}

// choice registers an op for [chosen], which takes the elements that choose gives the indices of.
// Its first attribute is an axis; the results lack that one unless keep is true.
func choice(name string, keep bool, choose func(x graph.Tensor, axis int, attr []int) graph.Tensor) *graph.Op {
	return graph.Register(graph.OpDef{Name: name, Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
		x, axis := lined(in[0], attr[0])
		index := choose(x, axis, attr[1:])
		shape := index.Shape()
		if !keep || in[0].Rank() == 0 && index.Len() == 1 {
			shape = slices.Delete(shape, axis, axis+1)
		}
		return []graph.Tensor{Reshape(take(x, axis, index), shape...), Reshape(index, shape...)}
	}})
}

func init() {
	orderOp = primitive("Order", backends.ArgSort, func(attr []int, in []graph.Type) (graph.Type, error) {
		in[0].Shape[attr[0]] = attr[2]
		return graph.Type{DType: graph.Int64, Shape: in[0].Shape}, nil
	}, nil)
	sorting := func(x graph.Tensor, axis int, attr []int) graph.Tensor {
		return orderOp.Apply([]int{axis, attr[0], x.Dim(axis)}, x)
	}
	argSortOp = composite("ArgSort", func(attr []int, in []graph.Tensor) graph.Tensor {
		x, axis := lined(in[0], attr[0])
		return reshapeLike(sorting(x, axis, attr[1:]), in[0])
	}, nil)
	sortOp = choice("Sort", true, sorting)
	topKOp = choice("TopK", true, func(x graph.Tensor, axis int, attr []int) graph.Tensor {
		k := attr[1]
		if k < 0 || k > x.Dim(axis) {
			refuse("there is no choosing %d of the %d elements of axis %d", k, x.Dim(axis), axis)
		}
		return orderOp.Apply([]int{axis, attr[0], k}, x)
	})
	maxWithIndexOp = choice("MaxWithIndex", false, func(x graph.Tensor, axis int, _ []int) graph.Tensor { return ArgMaxKeep(x, axis) })
	minWithIndexOp = choice("MinWithIndex", false, func(x graph.Tensor, axis int, _ []int) graph.Tensor { return ArgMinKeep(x, axis) })
}
