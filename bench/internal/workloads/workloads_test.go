package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/bench/internal/workloads"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestASteadyStepHardlyAllocates(t *testing.T) {
	forEachRecord(t, func(t *testing.T, w workloads.Workload, _ record) {
		train := w.Trainer(w.NewModel())
		x, y := batch(w, 0, graph.Float32)
		x, y = ops.Slice(x, 0, 0, 1), ops.Slice(y, 0, 0, 1) // a step of seconds would outlast the pools of working memory
		step := func() {
			if _, err := train(x, y); err != nil {
				require.NoError(t, err)
			}
		}
		step() // the first two steps make the two buffers that each variable alternates between
		step()
		assert.LessOrEqual(t, testing.AllocsPerRun(5, step), 10.0)
	})
}

func TestEachLoopTrains(t *testing.T) {
	for _, loops := range []map[string]workloads.Loop{workloads.Dynamic, workloads.Recipes} {
		for name, loop := range loops {
			step := loop()
			first, err := step()
			require.NoError(t, err, name)
			second, err := step()
			require.NoError(t, err, name)
			assert.NotEqual(t, first, second, name)
		}
	}
}
