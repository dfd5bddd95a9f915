package tests

import (
	"io"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
)

const crowd = 64 // goroutines that infer

// harass collects garbage without pause, under the CPU profiler, until stop is called.
func harass() (stop func()) {
	profiling := pprof.StartCPUProfile(io.Discard) == nil // or else it is on already
	var done atomic.Bool
	var collector sync.WaitGroup
	collector.Go(func() {
		for !done.Load() {
			runtime.GC()
			runtime.Gosched()
		}
	})
	return func() {
		done.Store(true)
		if collector.Wait(); profiling {
			pprof.StopCPUProfile()
		}
	}
}

// The model is wide enough for its steps to be shared among workers, and its weights to be packed for inference.
func TestACrowdSeesWholeSteps(t *testing.T) {
	const steps = 12
	alone, r := newTrainer(1, 8, 8, 16), newTrainer(1, 8, 8, 16)
	var after [][]float64 // the logits after each number of steps
	for range steps + 1 {
		after = append(after, elements(mustRun(t, alone.logits)))
		alone.train(t, 1)
	}
	defer harass()()
	inferred := make(chan struct{}, crowd) // keeps the trainer in step with the crowd
	var all sync.WaitGroup
	for g := range crowd {
		all.Go(func() {
			for range steps / 2 {
				var taken T
				logits, err := graph.Run(func(t *graph.Tape) T {
					if taken = t.Keep(t.Read(r.passes)); g%4 == 0 {
						taken.Item()
					}
					inferred <- struct{}{} // so that steps commit while this pass is open
					return r.logits(t)
				})
				if assert.NoError(t, err) {
					assert.Equal(t, after[int(taken.Item())], elements(logits))
				}
			}
		})
	}
	for range steps {
		for range crowd / 2 {
			<-inferred
		}
		r.train(t, 1)
	}
	all.Wait()
	assert.Equal(t, after[steps], elements(mustRun(t, r.logits)))
}

// throughput returns the inferences and the training steps in a second, with so many goroutines that infer.
func throughput(b *testing.B, r *trainer, goroutines int, training bool) (inferences, steps float64) {
	const length = 2 * time.Second
	var counts [2]atomic.Int64
	start, trainers := time.Now(), 0
	if training {
		trainers = 1
	}
	together(goroutines+trainers, 1<<30, func(g int) bool {
		var err error
		if g == goroutines {
			_, err = r.opt.Step(r.loss)
		} else {
			_, err = graph.Run(r.logits)
		}
		counts[g/goroutines].Add(1)
		return assert.NoError(b, err) && time.Since(start) < length
	})
	seconds := time.Since(start).Seconds()
	return float64(counts[0].Load()) / seconds, float64(counts[1].Load()) / seconds
}

func eachCrowdModel(b *testing.B, f func(b *testing.B, r *trainer)) {
	for _, c := range []struct {
		name               string
		batch, side, width int
	}{{"small", 1, 8, 8}, {"large", 16, 32, 32}} {
		b.Run(c.name, func(b *testing.B) {
			r := newTrainer(1, c.batch, c.side, c.width)
			r.train(b, 3)
			mustRun(b, r.logits)
			for b.Loop() {
				f(b, r)
			}
		})
	}
}

// BenchmarkCrowd compares the inferences of a crowd beside a trainer with those of one goroutine: beside
// the trainer too, and with the machine to itself.
func BenchmarkCrowd(b *testing.B) {
	eachCrowdModel(b, func(b *testing.B, r *trainer) {
		alone, _ := throughput(b, r, 1, false)
		one, _ := throughput(b, r, 1, true)
		all, steps := throughput(b, r, crowd, true)
		b.ReportMetric(alone, "alone/s")
		b.ReportMetric(all/one, "crowd/one")
		b.ReportMetric(all/alone, "crowd/alone")
		b.ReportMetric(steps, "steps/s")
	})
}

// BenchmarkPauses reports the collector's pauses while a crowd infers and a trainer trains, under the CPU profiler.
func BenchmarkPauses(b *testing.B) {
	pauses := func() *metrics.Float64Histogram {
		sample := []metrics.Sample{{Name: "/sched/pauses/total/gc:seconds"}}
		metrics.Read(sample)
		return sample[0].Value.Float64Histogram()
	}
	eachCrowdModel(b, func(b *testing.B, r *trainer) {
		before, stop := pauses(), harass()
		throughput(b, r, crowd, true)
		stop()
		after, count, longest := pauses(), uint64(0), 0.0
		for i, n := range after.Counts {
			if n -= before.Counts[i]; n > 0 {
				count, longest = count+n, after.Buckets[i+1]
			}
		}
		require.NotZero(b, count)
		b.ReportMetric(float64(count), "pauses")
		b.ReportMetric(1e3*longest, "max-pause-ms")
	})
}
