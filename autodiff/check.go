package autodiff

import (
	"fmt"
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// The step of CheckGrad's differences, and how far they may be from a derivative.
const (
	checkStep          = 1e-6
	absoluteTolerance  = 1e-6
	relativeTolerance  = 1e-5
	roundingOfAnOutput = 4 * 0x1p-52 / checkStep
)

// CheckGrad compares the derivative of each element of f's result by each element of the floats
// among xs with a central difference, and returns an error that names the first to disagree.
// To check second derivatives, let f return a gradient.
//
// It casts those floats to float64, and f must compute in that type. f runs twice for each
// element of xs and once for each of its result, on evaluating tapes that all draw the same
// random numbers, so keep the tensors small, and away from kinks.
func CheckGrad(f func(t *graph.Tape, xs []graph.Tensor) graph.Tensor, xs ...graph.Tensor) (err error) {
	if failure := graph.Try(func() { err = checkGrad(f, slices.Clone(xs)) }); failure != nil {
		return failure
	}
	return err
}

func checkGrad(f func(t *graph.Tape, xs []graph.Tensor) graph.Tensor, xs []graph.Tensor) error {
	var floats []int
	for i, x := range xs {
		if x.DType().IsFloat() {
			floats, xs[i] = append(floats, i), ops.Cast(x, graph.Float64)
		}
	}
	if len(floats) == 0 {
		graph.Fail("CheckGrad", xs, "there is no tensor of floats to differentiate by")
	}
	y := evaluate(xs, f)
	// Row j holds the derivatives of element j of y, for all the floats end to end.
	rows := make([][]float64, len(y))
	for j := range rows {
		rows[j] = evaluate(xs, func(t *graph.Tape, xs []graph.Tensor) graph.Tensor {
			var by []graph.Tensor
			for _, i := range floats {
				by = append(by, xs[i])
			}
			grads := Grad(ops.Select(ops.Reshape(f(t, xs), len(y)), 0, j), by...)
			for i, grad := range grads {
				grads[i] = ops.Flatten(grad, 0)
			}
			return ops.Concat(0, grads...)
		})
	}
	column := 0
	for _, i := range floats {
		for k := range xs[i].Len() {
			above, below := evaluate(nudged(xs, i, k, checkStep), f), evaluate(nudged(xs, i, k, -checkStep), f)
			for j, row := range rows {
				want := (above[j] - below[j]) / (2 * checkStep)
				tolerance := absoluteTolerance + relativeTolerance*math.Abs(row[column]) + roundingOfAnOutput*math.Abs(y[j])
				if !(math.Abs(row[column]-want) <= tolerance) || math.IsInf(tolerance, 0) {
					return fmt.Errorf("CheckGrad: the derivative of element %d of the result by element %d of tensor %d is %.6g, "+
						"and finite differences give %.6g", j, k, i, row[column], want)
				}
			}
			column++
		}
	}
	return nil
}

// evaluate returns the elements of f(xs), from a pass of its own.
func evaluate(xs []graph.Tensor, f func(t *graph.Tape, xs []graph.Tensor) graph.Tensor) []float64 {
	y, err := graph.Run(func(t *graph.Tape) graph.Tensor { return f(t, watchAll(t, xs)) }, graph.WithStream(graph.NewStream(0)))
	if err != nil {
		panic(err)
	}
	if y.DType() != graph.Float64 {
		graph.Fail("CheckGrad", []graph.Tensor{y}, "the function's result must be float64, for finite differences to be accurate")
	}
	return graph.Values[float64](y)
}

// nudged returns xs with step added to element k of tensor i.
func nudged(xs []graph.Tensor, i, k int, step float64) []graph.Tensor {
	values := graph.Values[float64](xs[i])
	values[k] += step
	xs = slices.Clone(xs)
	xs[i] = ops.Reshape(graph.New(values), xs[i].Shape()...)
	return xs
}
