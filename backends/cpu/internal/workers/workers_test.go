package workers

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A tally counts the runs of each task. It takes no lock, so the race detector checks the pool's.
type tally []int

func (t tally) Do(task int, done *int) {
	t[task]++
	*done++
}

func TestEveryTaskRunsOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var pool Pool[int]
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for round := range 400 {
				if caller == 0 && round%40 == 0 {
					runtime.GOMAXPROCS(1 + round/40*3%7)
				}
				job := make(tally, round%20*(round%50))
				pool.Run(len(job), job, new(int))
				assert.False(t, slices.ContainsFunc(job, func(runs int) bool { return runs != 1 }))
			}
		})
	}
	callers.Wait()
}

// A meeting's tasks each wait for all the others, so it ends only if every worker takes part.
type meeting struct{ sync.WaitGroup }

func (m *meeting) Do(int, *int) {
	m.Done()
	m.Wait()
}

func TestIdleWorkersSleepAndWake(t *testing.T) {
	const procs = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	var pool Pool[int]
	for range 20 {
		var job meeting
		job.Add(procs)
		pool.Run(procs, &job, new(int))
		assert.Len(t, pool.workers, procs-1)
		for _, w := range pool.workers {
			for !w.asleep.Load() {
				runtime.Gosched()
			}
		}
	}
}

func ExamplePool() {
	var pool Pool[int]
	job := make(tally, 5)
	pool.Run(len(job), job, new(int))
	fmt.Println(job)
	// Output: [1 1 1 1 1]
}
