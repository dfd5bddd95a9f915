package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestRecordingTensorOpsAllocatesNothing(t *testing.T) {
	index, mask := graph.New([]int{0, 1, 1, 0}, 2, 2), graph.New([]bool{true, false})
	_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		x := tape.Watch(ops.Ones(graph.Float32, 2, 2))
		assert.Zero(t, testing.AllocsPerRun(200, func() {
			ops.Norm(ops.ELU(ops.Clamp(ops.Pow(x, 3), 0, 1.5), 1), 2, 0)
			ops.TopK(ops.MaskedFill(ops.Scatter(ops.Gather(x, 0, index), 0, index, 2), mask, 1), 1, 0, ops.Descending)
			ops.Squeeze(ops.Tile(ops.Pad(ops.Stack(0, x, x), 1, 1), 2), 0)
			ops.Add(ops.Randn(tape, graph.Float32, 2), ops.RandInt(tape, 0, 5, 2))
		}))
		return x
	})
	require.NoError(t, err)
}
