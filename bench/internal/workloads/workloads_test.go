package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/bench/internal/workloads"
	"github.com/tapir/tapir/graph"
)

func TestASteadyStepHardlyAllocates(t *testing.T) {
	forEachRecord(t, func(t *testing.T, w workloads.Workload, _ record) {
		train := w.Trainer(w.NewModel())
		x, y := batch(w, 0, graph.Float32)
		step := func() {
			if _, err := train(x, y); err != nil {
				require.NoError(t, err)
			}
		}
		step() // the first two steps make the two buffers that each variable alternates between
		step()
		assert.LessOrEqual(t, testing.AllocsPerRun(1, step), 10.0)
	})
}
