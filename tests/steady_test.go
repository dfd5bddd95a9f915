package tests

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
)

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkSteadyState fails if a steady pass allocates more than 10 times, or if the heap grows
// by as much as a word a pass.
func BenchmarkSteadyState(b *testing.B) {
	const passes = 10_000
	r := newTrainer(1, 8, 8, 4)
	loss, logits := r.loss, r.logits
	for name, pass := range map[string]func() error{
		"training":  func() error { _, err := r.opt.Step(loss); return err },
		"inference": func() error { _, err := graph.Run(logits); return err },
	} {
		b.Run(name, func(b *testing.B) {
			run := func() {
				if err := pass(); err != nil {
					require.NoError(b, err)
				}
			}
			testing.AllocsPerRun(100, run)
			before := liveHeap()
			allocations := testing.AllocsPerRun(passes, run)
			assert.LessOrEqual(b, allocations, 10.0, "allocations in a pass")
			assert.Less(b, liveHeap()-before, 8.0*passes, "bytes of growth")
			for b.Loop() {
				run()
			}
			b.ReportMetric(allocations, "allocs/pass")
		})
	}
}
