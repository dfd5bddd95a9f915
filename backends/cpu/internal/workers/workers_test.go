package workers

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/internal/interrupt"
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

// A quitter stops its own job at the first task that is done.
type quitter struct {
	stop chan struct{}
	once sync.Once
	done atomic.Int64
}

func (q *quitter) Stop() interrupt.Signal { return q.stop }

func (q *quitter) Do(int, *quitter) {
	q.once.Do(func() { close(q.stop) })
	q.done.Add(1)
}

func TestNoTaskBeginsAfterAStop(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var pool Pool[quitter]
	for procs := 1; procs <= 4; procs++ {
		runtime.GOMAXPROCS(procs)
		q := &quitter{stop: make(chan struct{})}
		pool.Run(1000, q, q)
		assert.LessOrEqual(t, q.done.Load(), int64(procs))
		next := new(quitter)
		next.once.Do(func() {})
		pool.Run(1000, next, next)
		assert.EqualValues(t, 1000, next.done.Load(), "the next job is done whole")
	}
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
