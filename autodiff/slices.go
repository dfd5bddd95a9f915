package autodiff

import (
	"slices"
	"sync"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// The gradient of a slice is as large as the whole tensor, so a loop that takes one row at each step would
// take quadratic time. Where a tensor has this many slices, each at most one part in so many of it, their
// gradients are collected and then added to their places at once.
const manySlices = 64

// A collection is the gradients of some slices of one tensor, along one axis.
type collection struct {
	places []int
	dys    []graph.Tensor
	left   int // how many slices the walk has yet to meet
}

// A cut is an axis of a tensor on the tape.
type cut struct{ index, axis int }

var sliceOp = sync.OnceValue(func() *graph.Op {
	all := graph.Ops()
	return all[slices.IndexFunc(all, func(op *graph.Op) bool { return op.Def().Primitive == backends.Slice })]
})

// thinSlice returns the cut and the start of a node that takes a small, known part of its first operand.
func thinSlice(n graph.Node) (along cut, start int, ok bool) {
	switch op := n.Op(); {
	case op == sliceOp():
		along = cut{n.InIndex(0), n.Attr()[0]}
	case op == sliceOp().Batched(batchedOf):
		along = cut{n.InIndex(0), n.Attr()[0] + 1}
	default:
		return cut{}, 0, false
	}
	number, known := n.Number(1)
	return along, int(number), known && n.Attr()[1] <= n.In(0).Dim(along.axis)/manySlices
}

// findSlices makes a collection for each needed tensor that has many thin slices among the nodes in [from, to).
func (w *walk) findSlices(from, to int) {
	if to-from < manySlices {
		return
	}
	counts := map[cut]int{}
	for i := from; i < to; i++ {
		if along, _, ok := thinSlice(w.tape.Node(i)); ok && w.needed(along.index) {
			counts[along]++
		}
	}
	for along, count := range counts {
		if count >= manySlices {
			if w.collections == nil {
				w.collections = map[cut]*collection{}
			}
			w.collections[along] = &collection{left: count}
		}
	}
}

// collect reports whether n is one of many slices, and then takes care of its gradient. A collection is
// added up after its last slice, and whenever it is as large as the tensor.
func (w *walk) collect(n graph.Node) bool {
	along, start, ok := thinSlice(n)
	c := w.collections[along]
	if !ok || c == nil {
		return false
	}
	if dy := w.entry(n.OutIndex(0)).grad; dy.Defined() {
		for i := range n.Attr()[1] {
			c.places = append(c.places, start+i*n.Attr()[2])
		}
		c.dys = append(c.dys, dy)
	}
	x := n.In(0)
	if c.left--; len(c.dys) > 0 && (c.left == 0 || len(c.places) >= x.Dim(along.axis)) {
		var groups []graph.Tensor // so that tapes of different lengths share most of their plans
		for group := range slices.Chunk(c.dys, manySlices) {
			groups = append(groups, ops.Concat(along.axis, group...))
		}
		dx := ops.IndexAdd(ops.ZerosLike(x), along.axis, graph.New(c.places), ops.Concat(along.axis, groups...))
		w.accumulate(along.index, w.fit(n.Op().Def(), dx, x))
		c.places, c.dys = c.places[:0], c.dys[:0]
	}
	return true
}
