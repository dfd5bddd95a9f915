package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestInPlaceGivesTheSameValues(t *testing.T) {
	type tensor = graph.Tensor
	for name, next := range map[string]func(a, b tensor) (tensor, tensor){
		"apart":     func(a, b tensor) (tensor, tensor) { return ops.Add(a, 1), ops.Neg(b) },
		"swap":      func(a, b tensor) (tensor, tensor) { return b, a },
		"crossed":   func(a, b tensor) (tensor, tensor) { return ops.Add(a, b), ops.Sub(a, b) },
		"copy":      func(a, _ tensor) (tensor, tensor) { return ops.Add(a, 1), a },
		"unchanged": func(a, b tensor) (tensor, tensor) { return a, ops.Add(a, b) },
		"moved":     func(a, b tensor) (tensor, tensor) { return ops.Transpose(a, 0, 1), ops.Flip(b, 1) },
		"product":   func(a, b tensor) (tensor, tensor) { return ops.Sin(ops.MatMul(a, b)), ops.Sub(b, ops.Mean(b)) },
	} {
		for _, n := range []int{1, 5, 67, 300} {
			run := func(options ...graph.Option) []float32 {
				start := ops.Reshape(ops.Sin(ops.Arange(graph.Float32, 0, n*n, 1)), n, n)
				a, b := graph.NewVar(start), graph.NewVar(ops.Cos(start))
				for range 3 {
					_, err := graph.Run(func(t *graph.Tape) (none tensor) {
						x, y := next(t.Read(a), t.Read(b))
						t.Assign(a, x)
						t.Assign(b, y)
						return none
					}, options...)
					require.NoError(t, err)
				}
				return graph.Values[float32](ops.Stack(0, start, a.Value(), b.Value()))
			}
			assert.True(t, assert.ObjectsAreEqual(run(), run(graph.InPlace())), "%s at size %d", name, n)
		}
	}
}

func TestInPlaceSparesWhatOthersCanSee(t *testing.T) {
	v := graph.NewVar(graph.New([]float32{0, 0}))
	increment := func() {
		_, err := graph.Run(func(t *graph.Tape) (none graph.Tensor) {
			t.Assign(v, ops.Add(t.Read(v), 1))
			return none
		}, graph.InPlace())
		require.NoError(t, err)
	}
	increment()
	held := v.Value()
	increment()
	seen, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		increment()
		return t.Read(v)
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{1, 2, 3}, []float64{held.At(0), seen.At(0), v.Value().At(0)})
}

func TestDryRunChangesNothing(t *testing.T) {
	v, stream := graph.NewVar(graph.Scalar(1.0)), graph.NewStream(1)
	run := func(options ...graph.Option) float64 {
		y, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			t.Assign(v, ops.Add(t.Read(v), ops.Rand(t, graph.Float64)))
			return t.Read(v)
		}, append(options, graph.WithStream(stream))...)
		require.NoError(t, err)
		return y.Item()
	}
	dry := run(graph.DryRun())
	assert.Equal(t, 1.0, v.Value().Item())
	assert.Equal(t, dry, run())
	assert.Equal(t, dry, v.Value().Item())
}
