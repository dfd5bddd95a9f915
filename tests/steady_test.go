package tests

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// residentSize returns the bytes that the process has in memory, or 0 where the system does not say.
func residentSize() float64 {
	debug.FreeOSMemory()
	var size, resident int
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &resident)
	return float64(resident * os.Getpagesize())
}

// If a pass kept as little as its batch, these loops would grow by over 20 MB.
func TestMemoryStaysFlat(t *testing.T) {
	r := newTrainer(1, 16, 16, 2)
	loader := data.NewLoader(data.Tensors(r.x, r.labels), 8, data.Prefetch(1), data.Transforms(data.FlipHorizontal(0.5)))
	for name, pass := range map[string]func() error{
		"training":  func() error { _, err := r.opt.Step(r.loss); return err },
		"inference": func() error { _, err := graph.Run(r.logits); return err },
	} {
		run := func(epochs int) {
			for range epochs {
				for batch, err := range loader.Batches(t.Context()) {
					require.NoError(t, err)
					r.x, r.labels = batch.X, batch.Y
					require.NoError(t, pass())
				}
			}
		}
		run(100)
		heap, resident := liveHeap(), residentSize()
		run(500)
		assert.Less(t, liveHeap()-heap, 256e3, "growth of the heap in %s", name)
		assert.Less(t, residentSize()-resident, 16e6, "growth of the process in %s", name)
	}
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
