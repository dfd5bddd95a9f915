package autodiff_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestCheckpointDrawsAndAssignsOnce(t *testing.T) {
	gradient := func(wrap func(func(T) T) func(T) T) T {
		weight, count := graph.NewVar(wave(0, 4, 4)), graph.NewVar(graph.Scalar(0))
		grad := run(t, func(tape *graph.Tape) T {
			block := wrap(func(x T) T {
				tape.Assign(count, ops.Add(tape.Read(count), 1))
				return ops.Tanh(ops.Dropout(tape, ops.MatMul(x, tape.Read(weight)), 0.5))
			})
			return slope(block(block(tape.Watch(wave(1, 3, 4)))), tape.Read(weight))
		})
		require.EqualValues(t, 2, count.Value().Item())
		return grad
	}
	near(t, gradient(func(f func(T) T) func(T) T { return f }), gradient(checkpointed))
}

func TestCheckpointRefusesAGradientThatItWouldBypass(t *testing.T) {
	fails(t, "computed inside Checkpoint", func(tape *graph.Tape) T {
		var inner T
		x := tape.Watch(vector(1))
		y := autodiff.Checkpoint(tape, func() T { inner = ops.Exp(x); return ops.Sin(inner) })
		return autodiff.Grad(y, x, inner)[1]
	})
}
