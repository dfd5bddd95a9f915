package autodiff

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// ValueAndGrad calls f in a pass of its own, and returns its value, a float of one element, and
// the gradient of that with respect to each of xs. The pass is an evaluating one.
func ValueAndGrad(f func(t *graph.Tape, xs []graph.Tensor) graph.Tensor, xs ...graph.Tensor) (graph.Tensor, []graph.Tensor, error) {
	var grads []graph.Tensor
	value, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		watched := watchAll(t, xs)
		y := f(t, slices.Clone(watched))
		grads = Grad(y, watched...)
		for _, grad := range grads {
			t.Keep(grad)
		}
		return y
	})
	if err != nil {
		return graph.Tensor{}, nil, err
	}
	return value, grads, nil
}

// Grad returns the gradient of y, a float of one element, with respect to each of xs. They must
// be on y's tape: read from a variable, watched, or computed from those. One that y does not
// depend on gets zeros, but it is an error if y depends on none.
func Grad(y graph.Tensor, xs ...graph.Tensor) []graph.Tensor {
	grads := AppendGrad(make([]graph.Tensor, 0, len(xs)), y, xs...)
	fillZeros(grads, xs)
	return grads
}

// AppendGrad is like [Grad], but appends to dst, and gives the zero Tensor for each of xs that y
// does not depend on. Optimizers use it to leave such parameters alone.
func AppendGrad(dst []graph.Tensor, y graph.Tensor, xs ...graph.Tensor) []graph.Tensor {
	requireLoss(y, xs)
	start := len(dst)
	if y.Tape().Differentiates(y) {
		dst = pullBackPooled(dst, y, xs)
	} else {
		dst = pullBack(dst, []graph.Tensor{y}, []graph.Tensor{ops.OnesLike(y)}, xs)
	}
	requireReached("Grad", y, dst[start:])
	return dst
}

func requireLoss(y graph.Tensor, xs []graph.Tensor) {
	if y.Len() != 1 || !y.DType().IsFloat() {
		graph.Fail("Grad", []graph.Tensor{y}, "the loss must be a float of one element: Sum it, or take its Mean")
	}
	requireOnTape("Grad", y, xs)
}

// requireOnTape fails unless y can be differentiated with respect to xs.
func requireOnTape(op string, y graph.Tensor, xs []graph.Tensor) {
	if !y.DType().IsFloat() {
		graph.Fail(op, []graph.Tensor{y}, "the result is not of floats, so it has no derivative")
	}
	if y.Tape() == nil {
		graph.Fail(op, []graph.Tensor{y}, "the loss is not on a running tape, so it reaches no parameter: use Tape.Read or Tape.Watch")
	}
	for i, x := range xs {
		if x.Tape() != y.Tape() {
			graph.Fail(op, []graph.Tensor{x}, "tensor %d is not on the loss's tape: use what Tape.Read or Tape.Watch returns", i)
		}
		if !x.DType().IsFloat() {
			graph.Fail(op, []graph.Tensor{x}, "tensor %d is not of floats, so it has no gradient", i)
		}
	}
}

// requireReached fails if none of the gradients of y is defined.
func requireReached(op string, y graph.Tensor, grads []graph.Tensor) {
	if !slices.ContainsFunc(grads, graph.Tensor.Defined) {
		graph.Fail(op, []graph.Tensor{y}, "the loss reaches no parameter: no gradient flows from it to any of the %d tensors",
			len(grads))
	}
}

func watchAll(t *graph.Tape, xs []graph.Tensor) []graph.Tensor {
	watched := make([]graph.Tensor, len(xs))
	for i, x := range xs {
		watched[i] = t.Watch(x)
	}
	return watched
}

// fillZeros gives zeros to each of xs that has no gradient.
func fillZeros(grads, xs []graph.Tensor) {
	for i, grad := range grads {
		if !grad.Defined() {
			grads[i] = ops.ZerosLike(xs[i])
		}
	}
}
