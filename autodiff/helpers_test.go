package autodiff_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

type T = graph.Tensor

func vector(values ...float64) T { return graph.New(values) }

// wave returns a tensor of unremarkable values in (-1, 1).
func wave(phase float64, shape ...int) T {
	values := make([]float64, graph.Type{Shape: shape}.Len())
	for i := range values {
		values[i] = 0.9 * math.Sin(phase+1.7*float64(i))
	}
	return ops.Reshape(graph.New(values), shape...)
}

// run returns the result of a training pass whose draws are always the same.
func run(t *testing.T, f func(tape *graph.Tape) T) T {
	t.Helper()
	y, err := graph.Run(f, graph.Training(), graph.WithStream(graph.NewStream(1)))
	require.NoError(t, err)
	return y
}

func fails(t *testing.T, message string, f func(tape *graph.Tape) T) {
	t.Helper()
	_, err := graph.Run(f, graph.Training())
	require.ErrorAs(t, err, new(*graph.Error))
	require.ErrorContains(t, err, message)
}

func near(t *testing.T, want, got T) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape())
	require.InDeltaSlice(t, graph.Values[float64](want), graph.Values[float64](got), 1e-8)
}

// slope returns the derivative of an elementwise function.
func slope(y, x T) T { return autodiff.Grad(ops.Sum(y), x)[0] }

// each is Vmap for a function of one tensor.
func each(f func(x T) T, x T) T {
	return autodiff.Vmap(x.Tape(), func(xs []T) T { return f(xs[0]) }, x)
}

// looped is what each must equal.
func looped(f func(x T) T, x T) T {
	rows := ops.Unbind(x, 0)
	for i, row := range rows {
		rows[i] = f(row)
	}
	return ops.Stack(0, rows...)
}
