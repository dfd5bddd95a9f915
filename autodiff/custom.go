package autodiff

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// CustomGrad returns f(xs), with the gradient that rule gives in place of f's own. Given the
// result y and its gradient dy, rule returns one gradient for each of xs: a tensor of its shape,
// or the zero Tensor if none flows there. Any other tensor that f uses keeps its ordinary gradient.
//
// Both functions are called on every pass, and may capture tensors and numbers that change. Write
// rule in ops: higher orders differentiate it, and [JVP] needs it to be linear in dy.
func CustomGrad(
	t *graph.Tape,
	f func(xs []graph.Tensor) graph.Tensor,
	rule func(xs []graph.Tensor, y, dy graph.Tensor) []graph.Tensor,
	xs ...graph.Tensor,
) graph.Tensor {
	count, watched := len(xs), watchAll(t, xs)
	r := regionOf(t, watched, func() []graph.Tensor { return listOf("CustomGrad", f(slices.Clone(watched))) })
	c := &closure{"CustomGrad", r.computed, func(inputs, ys, dys []graph.Tensor, needed []bool) []graph.Tensor {
		inputs, captured := slices.Clone(inputs), slices.Concat(make([]bool, count), needed[count:])
		for i, x := range inputs {
			if captured[i] {
				inputs[i] = alias(x)
			}
		}
		grads := r.pullBack(inputs, dys, captured)
		if slices.Contains(needed[:count], true) {
			copy(grads, checked(t, rule(slices.Clone(inputs[:count]), ys[0], dys[0]), inputs[:count]))
		}
		return grads
	}}
	return c.attach(t, r.inputs, r.results)[0]
}

// checked returns a rule's gradients in the types of xs, or fails if they do not fit xs.
func checked(t *graph.Tape, grads, xs []graph.Tensor) []graph.Tensor {
	if len(grads) != len(xs) {
		graph.Fail("CustomGrad", xs, "the rule returns %d gradients for %d tensors", len(grads), len(xs))
	}
	grads = slices.Clone(grads)
	for i, grad := range grads {
		if !grad.Defined() {
			continue
		}
		if !grad.SameShape(xs[i]) {
			graph.Fail("CustomGrad", xs, "the rule gives shape %v for tensor %d", grad.Shape(), i)
		}
		grads[i] = ops.Cast(t.Watch(grad), xs[i].DType())
	}
	return grads
}
