package autodiff_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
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

// A measuringDevice notes the working memory of the last plan that the cpu backend made for it.
type measuringDevice struct {
	backends.Device
	bytes int64
}

func (d *measuringDevice) Compile(p *backends.Program) (backends.Plan, error) {
	plan, err := d.Device.Compile(p)
	if err == nil {
		d.bytes = reflect.ValueOf(plan).Elem().FieldByName("arenaBytes").Int()
	}
	return plan, err
}

func TestCheckpointLowersMemory(t *testing.T) {
	const blocks, layers = 6, 6
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	measure := func(wrap func(func(T) T) func(T) T) (bytes int64, grad T) {
		device := &measuringDevice{Device: cpu}
		grad, err := graph.Run(func(tape *graph.Tape) T {
			x, weights := tape.Watch(wave(0, 256, 8)), []T{}
			for range blocks {
				x = wrap(func(x T) T {
					for range layers {
						weights = append(weights, tape.Watch(wave(float64(len(weights)), 8, 8)))
						x = ops.Tanh(ops.MatMul(x, weights[len(weights)-1]))
					}
					return x
				})(x)
			}
			return joined(autodiff.Grad(ops.Sum(x), weights...))
		}, graph.On(device))
		require.NoError(t, err)
		return device.bytes, grad
	}
	plain, want := measure(func(f func(T) T) func(T) T { return f })
	lowered, got := measure(checkpointed)
	near(t, want, got)
	// Of 36 activations, one for each block and those of one block remain.
	require.Less(t, lowered, plain/2)
}
