package autodiff

import "github.com/tapir/tapir/graph"

// An op that has an expansion and no rule is differentiated by one more op, whose own expansion
// is the first one's followed by a reverse walk over it. That costs a steady pass one node, and
// the planner merges the repeated forward part with the original.
//
// The backward op takes the forward op's operands, then the gradients that its results have. Its
// results are the gradients of the needed operands. Its attributes are:
//
//	[len(attr) attr... numIn needed... reached...]

func (w *walk) applyExpansion(n graph.Node) {
	w.attr = append(append(append(w.attr[:0], len(n.Attr())), n.Attr()...), n.NumIn())
	w.tensors = operandsOf(w.tensors[:0], n)
	for i := range n.NumIn() {
		w.attr = append(w.attr, flag(w.needed(n.InIndex(i))))
	}
	for i := range n.NumOut() {
		dy := w.entry(n.OutIndex(i)).grad
		if w.attr = append(w.attr, flag(dy.Defined())); dy.Defined() {
			w.tensors = append(w.tensors, dy)
		}
	}
	w.dxs = n.Op().Backward(backwardOf).Append(w.dxs[:0], w.attr, w.tensors...)
	dxs := w.dxs
	for i := range n.NumIn() {
		if w.needed(n.InIndex(i)) {
			w.accumulate(n.InIndex(i), dxs[0])
			dxs = dxs[1:]
		}
	}
}

func backwardOf(op *graph.Op) graph.OpDef {
	forward := op.Def()
	return graph.OpDef{
		Name:     forward.Name + "Backward",
		Implicit: true,
		Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
			attr, flags := attr[1:][:attr[0]], attr[1+attr[0]:]
			numIn := flags[0]
			in, dys := in[:numIn:numIn], in[numIn:]
			xs := flagged(in, flags[1:])
			ys := flagged(forward.Expand(attr, in), flags[1+numIn:])
			for i, y := range ys {
				ys[i] = in[0].Tape().Watch(y)
			}
			dxs := pullBack(nil, ys, dys, xs)
			fillZeros(dxs, xs)
			return dxs
		},
	}
}

func flagged(all []graph.Tensor, flags []int) (chosen []graph.Tensor) {
	for i, x := range all {
		if flags[i] != 0 {
			chosen = append(chosen, x)
		}
	}
	return chosen
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
