package optim

import (
	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
)

// InPlace makes SGD's Step use less memory. It applies each update as soon as its gradient exists,
// so no gradient is stored beyond that, and writes over the old weights and momentum where
// [graph.InPlace] can. It does not go with [ClipNorm], which needs all the gradients.
//
// This gives up the law that a failed step changes nothing. A step that fails on its data, as with
// a NaN, still returns an error, but may leave the weights, momentum and running statistics partly
// updated or NaN: go back to a checkpoint.
func InPlace() Option { return Option{"InPlace", true, func(s *settings) { s.inPlace = true }} }

// updateEach records the backward pass, with each update straight after its gradient.
func (o *Optimizer) updateEach(t *graph.Tape, loss graph.Tensor) {
	o.begin()
	o.requireFinite(loss, nil)
	o.grads = append(o.grads[:0], make([]graph.Tensor, len(o.params))...)
	autodiff.EachGrad(loss, o.values, func(i int, grad graph.Tensor) {
		guardOp.Apply([]int{i}, grad)
		o.grads[i] = o.clipping.clamped(grad)
		o.update(t, &o.params[i], o.grads[i])
	})
}
