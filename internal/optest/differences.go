package optest

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A central difference in float64 with this step is good to about 1e-9 of the function's size.
const (
	step                = 1e-6
	differenceTolerance = 1e-6
)

type scalarFunc func(operands []graph.Tensor) graph.Tensor

// orders returns a weighted sum of the results, a weighted sum of the gradients of that, and the
// places of the operands to vary. The weights are among them, as a rule must be differentiable in dy.
func (in instance) orders() ([]scalarFunc, []int) {
	places := slices.Clone(in.places)
	for i := range in.weights {
		places = append(places, len(in.xs)+i)
	}
	directions := noiseLike(pick(in.xs, in.places), 100)
	first := func(operands []graph.Tensor) graph.Tensor {
		return dot(floats(in.Op(operands[:len(in.xs)])), operands[len(in.xs):])
	}
	second := func(operands []graph.Tensor) graph.Tensor {
		// An empty sum lets Grad reach an operand even where the gradients are constant.
		nothing := ops.Sum(ops.Slice(ops.Flatten(operands[places[0]], 0), 0, 0, 0))
		return ops.Add(dot(gradientOf(first, in.places)(operands), directions), nothing)
	}
	return []scalarFunc{first, second}, places
}

func gradientOf(f scalarFunc, places []int) func([]graph.Tensor) []graph.Tensor {
	return func(operands []graph.Tensor) []graph.Tensor {
		return autodiff.Grad(f(operands), pick(operands, places)...)
	}
}

// checkDifferences compares first and second derivatives with central differences, along a
// random direction for each float64 operand.
func checkDifferences(t *testing.T, in instance) {
	operands := in.operands()
	if slices.ContainsFunc(in.weights, func(w graph.Tensor) bool { return w.DType() != graph.Float64 }) {
		return
	}
	orders, places := in.orders()
	directions := noiseLike(pick(operands, places), 200)
	for order, f := range orders {
		for k, grad := range mustPass(t, gradientOf(f, places), operands) {
			if grad.DType() != graph.Float64 {
				continue
			}
			at := func(distance float64) float64 {
				moved := slices.Clone(operands)
				moved[places[k]] = ops.Add(moved[places[k]], ops.Mul(directions[k], distance))
				return mustPass(t, func(xs []graph.Tensor) []graph.Tensor { return []graph.Tensor{f(xs)} }, moved)[0].Item()
			}
			terms, ahead := ops.Mul(grad, directions[k]), at(step)
			tolerance := differenceTolerance * (1 + ops.Sum(ops.Abs(terms)).Item() + math.Abs(ahead)/100)
			want, got := (ahead-at(-step))/(2*step), ops.Sum(terms).Item()
			assert.True(t, math.Abs(want-got) <= tolerance,
				"derivative %d by operand %d is %v, and finite differences give %v", order+1, places[k], got, want)
		}
	}
}
