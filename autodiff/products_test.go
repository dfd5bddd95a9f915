package autodiff_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func derivative(t *testing.T, order int, f func(x T) T, at T) T {
	return run(t, func(tape *graph.Tape) T {
		x := tape.Watch(at)
		y := f(x)
		for range order {
			y = slope(y, x)
		}
		return y
	})
}

func TestSecondDerivativesInSaturationAndAtZero(t *testing.T) {
	cube := func(x T) T { return ops.Pow(x, 3) }
	for _, d := range []graph.DType{graph.Float32, graph.Float64} {
		got := derivative(t, 2, ops.Sigmoid, ops.Cast(vector(-150, 1, 150), d))
		require.InDeltaSlice(t, []float64{0, -0.09085775, 0}, graph.Values[float64](ops.Cast(got, graph.Float64)), 1e-7)
		got = derivative(t, 2, cube, ops.Cast(vector(-2, 0, 1), d))
		require.InDeltaSlice(t, []float64{-12, 0, 6}, graph.Values[float64](ops.Cast(got, graph.Float64)), 1e-5)
	}
}

func TestHigherOrders(t *testing.T) {
	cube := func(x T) T { return ops.Pow(x, 3) }
	near(t, vector(6, 6, 6), derivative(t, 3, cube, vector(-2, 0, 1)))
	near(t, vector(0, 0, 0), derivative(t, 4, cube, vector(-2, 0, 1)))
	near(t, vector(math.Cos(0.3)), derivative(t, 5, ops.Sin, vector(0.3)))
	near(t, vector(-4/math.Sqrt(2*math.Pi)), derivative(t, 4, ops.GELU, vector(0)))
}

func TestJVPAtAnInfiniteSlope(t *testing.T) {
	got := run(t, func(tape *graph.Tape) T {
		x := tape.Watch(vector(0, 4))
		return autodiff.JVP(ops.Sqrt(x), []T{x}, []T{vector(1, 1)})
	})
	require.Equal(t, []float64{math.Inf(1), 0.25}, graph.Values[float64](got))
}

func TestJacobianOfALinearMap(t *testing.T) {
	a := wave(0, 2, 3)
	near(t, a, run(t, func(tape *graph.Tape) T {
		x := tape.Watch(wave(1, 3))
		return autodiff.Jacobian(ops.MatMul(a, x), x)
	}))
	require.Equal(t, []int{0, 3}, run(t, func(tape *graph.Tape) T {
		x := tape.Watch(wave(1, 3))
		return autodiff.Jacobian(ops.Exp(ops.Slice(x, 0, 0, 0)), x)
	}).Shape())
}

func TestHessianOfAQuadraticForm(t *testing.T) {
	a, v := wave(0, 3, 3), wave(2, 3)
	want := ops.Add(a, ops.Transpose(a, 0, 1))
	form := func(x T) T { return ops.MatMul(x, ops.MatMul(a, x)) }
	at := func(f func(x T) T) T { return run(t, func(tape *graph.Tape) T { return f(tape.Watch(wave(1, 3))) }) }
	near(t, want, at(func(x T) T { return autodiff.Hessian(form(x), x) }))
	near(t, ops.MatMul(want, v), at(func(x T) T { return autodiff.HVP(form(x), []T{x}, []T{v})[0] }))
	near(t, ops.MatMul(want, v), at(func(x T) T { return autodiff.JVP(slope(form(x), x), []T{x}, []T{v}) }))

	linear := func(x T) T { return ops.Sum(ops.Add(x, 1)) }
	near(t, ops.ZerosLike(a), at(func(x T) T { return autodiff.Hessian(linear(x), x) }))
	near(t, ops.ZerosLike(v), at(func(x T) T { return autodiff.HVP(linear(x), []T{x}, []T{v})[0] }))
}

func TestDerivativesRefuseMistakes(t *testing.T) {
	for message, f := range map[string]func(x T) T{
		"vector 0 must have shape [2]":      func(x T) T { return autodiff.VJP(x, vector(1), x)[0] },
		"there are 0 vectors for 1 tensors": func(x T) T { return autodiff.JVP(x, []T{x}, nil) },
		"a float of one element":            func(x T) T { return autodiff.Hessian(x, x) },
		"not of floats":                     func(x T) T { return autodiff.Jacobian(ops.Less(x, 0), x) },
		"tensor 0 is not on the loss's":     func(x T) T { return autodiff.Jacobian(x, vector(1)) },
		"JVP(float64[2]): the loss reaches": func(x T) T { return autodiff.JVP(ops.Detach(x), []T{x}, []T{x}) },
		"VJP(float64[2]): the loss reaches": func(x T) T { return autodiff.VJP(ops.Detach(x), x, x)[0] },
		"Jacobian(float64[2]): the loss":    func(x T) T { return autodiff.Jacobian(ops.Detach(x), x) },
	} {
		fails(t, message, func(tape *graph.Tape) T { return f(tape.Watch(vector(1, 2))) })
	}
}

func TestCheckGrad(t *testing.T) {
	require.NoError(t, autodiff.CheckGrad(func(tape *graph.Tape, xs []T) T {
		return ops.Mul(ops.IndexSelect(ops.Exp(xs[0]), 0, xs[1]), ops.Add(xs[2], ops.Rand(tape, graph.Float64, 2)))
	}, graph.New([]float32{1, 2, 3}), graph.New([]int{2, 0}), graph.Scalar(2.0)))

	for message, f := range map[string]func(x T) T{
		"element 0 of the result by element 0 of tensor 0 is 3, and finite differences give 6": func(x T) T {
			return ops.Mul(x, ops.Detach(x))
		},
		"is +Inf":         func(x T) T { return ops.Sqrt(ops.Sub(x, 3)) },
		"must be float64": func(x T) T { return ops.Cast(x, graph.Float32) },
	} {
		require.ErrorContains(t, autodiff.CheckGrad(func(_ *graph.Tape, xs []T) T { return f(xs[0]) }, vector(3)), message)
	}
}
