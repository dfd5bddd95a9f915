package autodiff

import (
	"slices"

	"github.com/tapir/tapir/graph"
)

// A closure is a gradient rule that belongs to one node of one pass. It is attached to the tape
// and called on every pass, so a plan holds only the ops that it records.
type closure struct {
	name   string
	hidden []int // the tensors between the node's inputs and results, which its gradient bypasses
	// pullBack returns the gradient for each of xs that is needed, of its shape, or the zero
	// Tensor. One of dys is the zero Tensor if no gradient reaches that result.
	pullBack func(xs, ys, dys []graph.Tensor, needed []bool) []graph.Tensor
}

// closureOp takes results and then inputs, and returns the results. Its attributes are the
// number of its closure and the count of results.
var closureOp = graph.NewOp(graph.OpDef{
	Name:   "Closure",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor { return in[:attr[1]] },
})

// attach returns ys, as tensors whose gradients c passes on to xs.
func (c *closure) attach(t *graph.Tape, xs, ys []graph.Tensor) []graph.Tensor {
	return closureOp.Append(nil, []int{t.Attach(c), len(ys)}, slices.Concat(ys, xs)...)
}

func (w *walk) applyClosure(n graph.Node) {
	c, count := w.tape.Attached(n.Attr()[0]).(*closure), n.NumOut()
	for _, index := range c.hidden {
		if w.needed(index) && w.entry(index).wanted {
			graph.Fail(c.name, nil, "a gradient is asked for a tensor that was computed inside %s: compute it outside", c.name)
		}
	}
	xs, dys := operandsOf(nil, n)[count:], make([]graph.Tensor, count)
	for i := range dys {
		dys[i] = w.entry(n.OutIndex(i)).grad
	}
	needed := make([]bool, len(xs))
	for i := range needed {
		needed[i] = w.needed(n.InIndex(count + i))
	}
	for i, dx := range c.pullBack(xs, resultsOf(n), dys, needed) {
		if needed[i] && dx.Defined() {
			w.accumulate(n.InIndex(count+i), w.fit(n.Op().Def(), dx, xs[i]))
		}
	}
}

// closure is rewrite for a node of closureOp. Its results are batched even if no operand is,
// because its closure may have captured a tensor that is.
func (b *batch) closure(n graph.Node, in []graph.Tensor, batched []int) []graph.Tensor {
	original, count := b.tape.Attached(n.Attr()[0]).(*closure), n.NumOut()
	for i, y := range in[:count] {
		in[i] = replacement{y, batched[i] != 0}.whole(b.size)
	}
	batched = slices.Concat(batched[count:], slices.Repeat([]int{1}, 2*count))
	c := &closure{original.name, original.hidden, func(xs, ys, dys []graph.Tensor, needed []bool) []graph.Tensor {
		return b.apply(slices.Concat(xs, ys, dys), batched, func(all []graph.Tensor) []graph.Tensor {
			return original.pullBack(all[:len(xs)], all[len(xs):][:count], all[len(xs)+count:], needed)
		})
	}}
	return c.attach(b.tape, in[count:], in[:count])
}
