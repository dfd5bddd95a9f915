package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

var cuts = map[string]func(x graph.Tensor) []graph.Tensor{
	"Split":  func(x graph.Tensor) []graph.Tensor { return ops.Split(x, 0, 1) },
	"Chunk":  func(x graph.Tensor) []graph.Tensor { return ops.Chunk(x, 0, 4) },
	"Unbind": func(x graph.Tensor) []graph.Tensor { return ops.Unbind(x, 0) },
}

func TestACutIsOneNodeAndItsGradientOneJoin(t *testing.T) {
	for name, cut := range cuts {
		applied := map[string]int{}
		dx, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			x := t.Watch(graph.New([]float32{1, 2, 3, 4}))
			pieces := cut(x)
			dx := autodiff.Grad(ops.Sum(ops.Mul(ops.Mul(pieces[0], pieces[1]), pieces[3])), x)[0]
			for i := range t.NumNodes() {
				applied[t.Node(i).Op().Def().Name]++
			}
			return dx
		})
		require.NoError(t, err, name)
		assert.Equal(t, []float32{8, 4, 0, 2}, graph.Values[float32](dx), name)
		assert.Equal(t, 1, applied["Split"]+applied["Unbind"], name)
		assert.Equal(t, 1, applied["Concat"]+applied["Stack"], name)
		assert.Zero(t, applied["Slice"]+applied["Unslice"], name)
	}
}

func TestAnEagerCutCopiesNothing(t *testing.T) {
	huge := ops.Expand(graph.New([]float32{7}), 4, 1<<26)
	for name, cut := range cuts {
		assert.LessOrEqual(t, testing.AllocsPerRun(2, func() { cut(huge) }), 3.0, "%s allocates only lists", name)
	}
}

func TestUnbindingNothingOnATape(t *testing.T) {
	_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		x := tape.Watch(ops.Ones(graph.Float32, 0, 2))
		assert.Empty(t, ops.Unbind(x, 0))
		return autodiff.Grad(ops.Sum(x), x)[0]
	})
	require.NoError(t, err)
}
