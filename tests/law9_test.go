package tests

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// together calls f on several goroutines at once, so many times on each, or until it returns false.
func together(goroutines, times int, f func(goroutine int) bool) {
	var all sync.WaitGroup
	for g := range goroutines {
		all.Go(func() {
			for i := 0; i < times && f(g); i++ {
			}
		})
	}
	all.Wait()
}

func TestLaw9InferenceDuringTrainingSeesWholeSteps(t *testing.T) {
	const steps = 60
	alone := smallTrainer(1)
	var after [][]float64 // the logits after each number of steps
	for range steps + 1 {
		after = append(after, elements(mustRun(t, alone.logits)))
		alone.train(t, 1)
	}

	r := smallTrainer(1)
	var trained atomic.Int64
	together(4, 1<<30, func(g int) bool {
		if g == 0 {
			_, err := r.opt.Step(r.loss)
			assert.NoError(t, err)
			return trained.Add(1) < steps
		}
		var taken T
		logits, err := graph.Run(func(t *graph.Tape) T {
			if taken = t.Keep(t.Read(r.passes)); g == 1 {
				taken.Item()
			}
			return r.logits(t)
		})
		return assert.NoError(t, err) && assert.Equal(t, after[int(taken.Item())], elements(logits)) && trained.Load() < steps
	})
	assert.Equal(t, after[steps], elements(mustRun(t, r.logits)))
}

func TestLaw9NoAssignmentIsLost(t *testing.T) {
	const goroutines, times = 6, 300
	counters := []*graph.Var{graph.NewVar(ops.Zeros(graph.Int64, 9)), graph.NewVar(ops.Zeros(graph.Int64, 9))}
	together(goroutines, times, func(g int) bool {
		difference, err := graph.Run(func(t *graph.Tape) T {
			a, b := counters[g%2], counters[1-g%2] // in either order, which must not deadlock
			next := ops.Add(t.Read(a), 1)
			if g%3 == 0 { // by way of Go, which the pass cannot redo without being called again
				next = graph.New(graph.Values[int64](next))
			}
			t.Assign(a, next)
			t.Assign(b, ops.Add(t.Read(b), 1))
			return ops.Max(ops.Abs(ops.Sub(t.Read(a), t.Read(b))))
		})
		return assert.NoError(t, err) && assert.Zero(t, difference.Item())
	})
	for _, counter := range counters {
		assert.Equal(t, slices.Repeat([]float64{goroutines * times}, 9), elements(counter.Value()))
	}
}

func TestLaw9StepsOfOneOptimizerTakeTurns(t *testing.T) {
	alone, shared := smallTrainer(1), smallTrainer(1)
	alone.train(t, 20)
	together(4, 5, func(int) bool { _, err := shared.opt.Step(shared.loss); return assert.NoError(t, err) })
	assert.Equal(t, alone.state(), shared.state())
}

func TestLaw9GradientsOverSharedWeights(t *testing.T) {
	x, w := graph.New([]float32{1, -1}, 1, 2), graph.NewVar(graph.New([]float32{1, 2, 3, 4}, 2, 2))
	sum := graph.NewVar(ops.Zeros(graph.Float32, 2, 2))
	together(8, 100, func(int) bool {
		grad, err := graph.Run(func(t *graph.Tape) T {
			grad := autodiff.Grad(ops.Sum(ops.Pow(ops.MatMul(x, t.Read(w)), 2)), t.Read(w))[0]
			t.Assign(sum, ops.Add(t.Read(sum), grad))
			return grad
		})
		return assert.NoError(t, err) && assert.Equal(t, []float64{-4, -4, 4, 4}, elements(grad))
	})
	assert.Equal(t, []float64{-3200, -3200, 3200, 3200}, elements(sum.Value()))
}
