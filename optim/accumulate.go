package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Accumulate is like [Optimizer.Step], but leaves the parameters alone and adds scale times their
// gradients to sums that the optimizer keeps until [Optimizer.Update]. For the mean over n
// batches, scale is 1/n. The loss is returned unscaled. A call that fails changes nothing.
func (o *Optimizer) Accumulate(scale float64, f func(t *graph.Tape) graph.Tensor, options ...graph.Option) (float64, error) {
	if err := o.mu.take("Accumulate"); err != nil {
		return 0, err
	}
	defer o.mu.Unlock()
	loss, err := o.run(options, func(t *graph.Tape) graph.Tensor {
		if !nonNegative(math.Abs(scale)) {
			graph.Fail("Accumulate", nil, "the scale %v is not finite", scale)
		}
		loss := o.backward(o.forward(t, f))
		for i, grad := range o.grads {
			if p := &o.params[i]; grad.Defined() {
				o.grads[i] = ops.Mul(scale, widened(grad))
				if sum := readLike(t, &p.sum, grad); p.summed {
					o.grads[i] = ops.Add(sum, o.grads[i])
				}
				t.Assign(p.sum, o.grads[i])
			}
		}
		o.requireFinite(loss, o.grads)
		return loss
	})
	if err != nil {
		return 0, err
	}
	if o.dry {
		return loss.Item(), nil
	}
	o.accumulated = true
	for i, grad := range o.grads {
		o.params[i].summed = o.params[i].summed || grad.Defined()
	}
	return loss.Item(), nil
}

// Gradient returns the accumulated gradient of a parameter, before any clipping, or the zero
// Tensor if it has none.
func (o *Optimizer) Gradient(param *graph.Var) graph.Tensor {
	o.mu.mustTake("Gradient")
	defer o.mu.Unlock()
	for i := range o.params {
		if p := &o.params[i]; p.variable == param && p.summed {
			return p.sum.Value()
		}
	}
	return graph.Tensor{}
}

// Update takes one step by the accumulated gradients, and discards them. It is an error if there are none.
func (o *Optimizer) Update(options ...graph.Option) error {
	if err := o.mu.take("Update"); err != nil {
		return err
	}
	defer o.mu.Unlock()
	_, err := o.run(options, func(t *graph.Tape) (none graph.Tensor) {
		if !o.accumulated {
			graph.Fail("Update", nil, "there are no gradients: call Accumulate first")
		}
		t.Audit(none) // in a team, nothing here comes from examples
		o.grads, o.dry = o.grads[:0], t.Dry()
		for i := range o.params {
			var sum graph.Tensor
			if p := &o.params[i]; p.summed && !p.variable.Frozen() {
				sum = readLike(t, &p.sum, t.Read(p.variable))
			}
			o.grads = append(o.grads, sum)
		}
		o.updateAll(t)
		return none
	})
	if err == nil && !o.dry {
		o.advance()
		o.discard()
	}
	return err
}

// DiscardGradients forgets the accumulated gradients.
func (o *Optimizer) DiscardGradients() {
	o.mu.mustTake("DiscardGradients")
	defer o.mu.Unlock()
	o.discard()
}

func (o *Optimizer) discard() {
	o.accumulated = false
	for i := range o.params {
		o.params[i].summed = false
	}
}
