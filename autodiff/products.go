package autodiff

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// VJP returns v, which has the shape of y, times the Jacobian of y with respect to each of xs:
// the gradient of Sum(v × y) with v held fixed. It has the same demands on xs as [Grad].
func VJP(y, v graph.Tensor, xs ...graph.Tensor) []graph.Tensor {
	requireOnTape("VJP", y, xs)
	ys := []graph.Tensor{y}
	grads := pullBack(nil, ys, directions("VJP", ys, []graph.Tensor{v}), xs)
	requireReached("VJP", y, grads)
	fillZeros(grads, xs)
	return grads
}

// JVP returns the rate at which y changes as each of xs moves along its own one of vs. This is
// forward mode: the result has the shape of y. It has the same demands on xs as [Grad].
func JVP(y graph.Tensor, xs, vs []graph.Tensor) graph.Tensor {
	requireOnTape("JVP", y, xs)
	// A VJP is linear in its vector, and its own VJP by that vector is the JVP. So any vector
	// serves, and ones keep an infinite slope from meeting a zero.
	u := []graph.Tensor{ops.OnesLike(y)}
	grads := pullBack(nil, []graph.Tensor{y}, u, xs)
	requireReached("JVP", y, grads)
	dy := pullBackSome(grads, directions("JVP", xs, vs), u)
	fillZeros(dy, u)
	return dy[0]
}

// HVP returns the Hessian of y, a float of one element, with respect to xs, times vs, without
// forming the Hessian. Each of vs and of the results has the shape of its own one of xs.
func HVP(y graph.Tensor, xs, vs []graph.Tensor) []graph.Tensor {
	products := pullBackSome(AppendGrad(nil, y, xs...), directions("HVP", xs, vs), xs)
	fillZeros(products, xs)
	return products
}

// Jacobian returns the derivative of each element of y by each element of x. Its axes are those
// of y followed by those of x. It costs one batched backward pass, with a row for each element of y.
func Jacobian(y, x graph.Tensor) graph.Tensor {
	requireOnTape("Jacobian", y, []graph.Tensor{x})
	j := jacobian(y, x)
	requireReached("Jacobian", y, []graph.Tensor{j})
	return j
}

// Hessian returns the second derivatives of y, a float of one element. It has the axes of x twice.
func Hessian(y, x graph.Tensor) graph.Tensor {
	if h := jacobian(Grad(y, x)[0], x); h.Defined() {
		return h
	}
	return x.Tape().Watch(ops.Zeros(x.DType(), slices.Concat(x.Shape(), x.Shape())...))
}

// jacobian returns the zero Tensor if no gradient flows from y to x.
func jacobian(y, x graph.Tensor) graph.Tensor {
	n := y.Len()
	basis := ops.Reshape(y.Tape().Watch(ops.Eye(y.DType(), n, n)), withBatch(n, y.Shape())...)
	rows := newBatch(y.Tape(), n).apply([]graph.Tensor{basis}, []int{1}, func(dy []graph.Tensor) []graph.Tensor {
		return pullBack(nil, []graph.Tensor{y}, dy, []graph.Tensor{x})
	})[0]
	if !rows.Defined() {
		return rows
	}
	return ops.Reshape(rows, slices.Concat(y.Shape(), x.Shape())...)
}

// directions returns vs on the tape and in the types of xs, or fails if their shapes are not those of xs.
func directions(op string, xs, vs []graph.Tensor) []graph.Tensor {
	if len(vs) != len(xs) {
		graph.Fail(op, nil, "there are %d vectors for %d tensors", len(vs), len(xs))
	}
	fitted := make([]graph.Tensor, len(vs))
	for i, x := range xs {
		if !vs[i].SameShape(x) {
			graph.Fail(op, []graph.Tensor{x, vs[i]}, "vector %d must have shape %v", i, x.Shape())
		}
		fitted[i] = ops.Cast(x.Tape().Watch(vs[i]), x.DType())
	}
	return fitted
}
