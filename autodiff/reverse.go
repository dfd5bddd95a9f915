package autodiff

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/pool"
	"github.com/tapir/tapir/ops"
)

// A walk is one reverse pass over part of a tape.
type walk struct {
	tape    *graph.Tape
	first   int     // the tape's index of entries[0]
	entries []entry // for each tensor from there on

	collections map[cut]*collection

	// Scratch space for one node.
	attr         []int
	tensors, dxs []graph.Tensor
}

type entry struct {
	grad   graph.Tensor
	wanted bool // whether the caller asked for the tensor's gradient
	needed bool // whether the tensor is wanted, or depends on one that is
}

var walks pool.Pool[walk]

// pullBack appends to dst the gradient for each of xs, given dys for ys, or the zero Tensor where
// none flows. All of xs and ys are on one tape.
func pullBack(dst, ys, dys, xs []graph.Tensor) []graph.Tensor {
	if len(xs) == 0 {
		return dst
	}
	w := walks.Get()
	defer w.release()
	from, to := w.start(ys, dys, xs)
	outer := w.tape.Deriving(-1)
	for i := to - 1; i >= from; i-- {
		w.tape.Deriving(i)
		w.visit(w.tape.Node(i))
	}
	w.tape.Deriving(outer)
	for _, x := range xs {
		index, _ := x.Place()
		dst = append(dst, w.entry(index).grad)
	}
	return dst
}

// start gives ys their gradients, and returns the range of nodes that lie between xs and them.
func (w *walk) start(ys, dys, xs []graph.Tensor) (from, to int) {
	w.tape, w.first = xs[0].Tape(), math.MaxInt
	from = math.MaxInt
	for _, x := range xs {
		index, nodes := x.Place()
		w.first, from = min(w.first, index), min(from, nodes)
	}
	for _, x := range xs {
		index, _ := x.Place()
		*w.entry(index) = entry{wanted: true, needed: true}
	}
	for _, y := range ys {
		_, nodes := y.Place()
		to = max(to, nodes)
	}
	for i := from; i < to; i++ {
		w.markResults(w.tape.Node(i))
	}
	w.findSlices(from, to)
	for i, y := range ys {
		if index, _ := y.Place(); w.needed(index) {
			w.accumulate(index, dys[i])
		}
	}
	return from, to
}

// pullBackSome is like pullBack, but leaves out each y that is the zero Tensor or has that for its dy.
func pullBackSome(ys, dys, xs []graph.Tensor) []graph.Tensor {
	var from, seeds []graph.Tensor
	for i, y := range ys {
		if y.Defined() && dys[i].Defined() {
			from, seeds = append(from, y), append(seeds, dys[i])
		}
	}
	return pullBack(nil, from, seeds, xs)
}

func (w *walk) release() {
	clear(w.entries)
	clear(w.tensors[:cap(w.tensors)])
	clear(w.dxs[:cap(w.dxs)])
	w.tape, w.entries, w.collections = nil, w.entries[:0], nil
	walks.Put(w)
}

func (w *walk) entry(index int) *entry {
	if n := index - w.first + 1; n > len(w.entries) {
		w.entries = slices.Grow(w.entries, n-len(w.entries))[:n]
	}
	return &w.entries[index-w.first]
}

func (w *walk) needed(index int) bool {
	i := index - w.first
	return 0 <= i && i < len(w.entries) && w.entries[i].needed
}

func (w *walk) needsAnOperand(n graph.Node) bool {
	for i := range n.NumIn() {
		if w.needed(n.InIndex(i)) {
			return true
		}
	}
	return false
}

func (w *walk) markResults(n graph.Node) {
	if w.needsAnOperand(n) {
		for i := range n.NumOut() {
			w.entry(n.OutIndex(i)).needed = n.Out(i).DType().IsFloat()
		}
	}
}

// visit passes the gradients of a node's results on to its operands.
func (w *walk) visit(n graph.Node) {
	if w.collections != nil && w.collect(n) {
		return
	}
	reached := false
	for i := range n.NumOut() {
		reached = reached || w.entry(n.OutIndex(i)).grad.Defined()
	}
	if !reached || !w.needsAnOperand(n) {
		return
	}
	switch def := n.Op().Def(); {
	case def.Grad != nil:
		w.applyRule(n, def)
	case n.Op() == closureOp:
		w.applyClosure(n)
	case def.Expand != nil:
		w.applyExpansion(n)
	default:
		graph.Fail(def.Name, operandsOf(nil, n), "op %s has no gradient rule: give it one, or Detach its operands", def.Name)
	}
}

func (w *walk) applyRule(n graph.Node, def *graph.OpDef) {
	w.tensors = w.tensors[:0]
	for i := range n.NumOut() {
		dy := w.entry(n.OutIndex(i)).grad
		if !dy.Defined() {
			dy = ops.ZerosLike(n.Out(i))
		}
		w.tensors = append(w.tensors, dy)
	}
	for i := range n.NumIn() {
		if !w.needed(n.InIndex(i)) {
			continue
		}
		if dx := def.Grad(n, i, w.tensors); dx.Defined() {
			w.accumulate(n.InIndex(i), w.fit(def, dx, n.In(i)))
		}
	}
}

// fit gives a rule's gradient the type and device of its operand. Broadcasting is undone here, for all ops.
func (w *walk) fit(def *graph.OpDef, dx, x graph.Tensor) graph.Tensor {
	if dx.Tape() != w.tape {
		dx = w.tape.Watch(dx)
	}
	if !dx.SameShape(x) {
		w.attr = w.attr[:0]
		for axis := range x.Rank() {
			w.attr = append(w.attr, x.Dim(axis))
		}
		if graph.Try(func() { dx = ops.SumTo(dx, w.attr...) }) != nil {
			graph.Fail(def.Name, []graph.Tensor{x}, "its gradient rule gives shape %v for this operand", dx.Shape())
		}
	}
	return ops.Cast(dx, x.DType()).Beside(x)
}

func (w *walk) accumulate(index int, grad graph.Tensor) {
	e := w.entry(index)
	if e.grad.Defined() {
		grad = ops.Add(e.grad, grad)
	}
	e.grad = grad
}

func operandsOf(dst []graph.Tensor, n graph.Node) []graph.Tensor {
	for i := range n.NumIn() {
		dst = append(dst, n.In(i))
	}
	return dst
}

func resultsOf(n graph.Node) []graph.Tensor {
	results := make([]graph.Tensor, n.NumOut())
	for i := range results {
		results[i] = n.Out(i)
	}
	return results
}

// indexOf returns the number of x among its tape's tensors.
func indexOf(x graph.Tensor) int {
	index, _ := x.Place()
	return index
}
