// Package workers spreads the tasks of a job over the processors that GOMAXPROCS allows.
package workers

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tapir/tapir/internal/interrupt"
)

// A Job is a number of tasks that can run in any order. Each is given the scratch space, of type
// S, of the goroutine that runs it.
type Job[S any] interface {
	Do(task int, scratch *S)
}

// A Stopper is the scratch space of a caller that may stop wanting its job. The tasks that have not
// begun by then are left undone.
type Stopper interface{ Stop() interrupt.Signal }

// spinTime is how long an idle worker looks for the next job before it sleeps. It outlasts the
// gaps between the jobs of one training step, which a sleeper would be too late for.
const spinTime = 200 * time.Microsecond

// The state of a pool is a job's serial number, whether workers may still join it, and how many have.
const (
	open       = 1 << 31
	joinedMask = open - 1
	serialStep = 1 << 32
)

// A Pool is a set of goroutines that help with one job at a time. The zero Pool is ready for use.
type Pool[S any] struct {
	// Sharers, if it is set before the first job, counts the pools that divide the processors evenly.
	Sharers *atomic.Int32

	owner   sync.Mutex
	workers []*worker

	// Only the owner writes these, and only while no worker has joined.
	job    Job[S]
	stop   interrupt.Signal
	shares []share

	_     [64]byte
	state atomic.Uint64
	_     [64]byte
}

// A share is the tasks that one goroutine starts with. Neighbouring tasks use neighbouring
// memory, so it keeps to these before it takes any from the far end of another's.
type share struct {
	left atomic.Uint64 // the first task, and above that the end
	_    [120]byte
}

// take removes the first task or the last.
func (s *share) take(last bool) (task int, ok bool) {
	for {
		left := s.left.Load()
		first, end := uint32(left), uint32(left>>32)
		switch {
		case first == end:
			return 0, false
		case last && s.left.CompareAndSwap(left, left-1<<32):
			return int(end - 1), true
		case !last && s.left.CompareAndSwap(left, left+1):
			return int(first), true
		}
	}
}

type worker struct {
	asleep atomic.Bool
	wanted atomic.Bool // whether GOMAXPROCS has room for it
	wake   chan struct{}
}

// Run does tasks 0 to n-1 of a job, and returns when all are done. The caller takes part, and
// does them all if the pool is busy. It never waits for a worker that has not begun a task.
func (p *Pool[S]) Run(n int, job Job[S], scratch *S) {
	procs, stop := 1, interrupt.Signal(nil)
	if n > 1 {
		if s, ok := any(scratch).(Stopper); ok {
			stop = s.Stop()
		}
		if procs = runtime.GOMAXPROCS(0); p.Sharers != nil {
			procs /= int(p.Sharers.Load())
		}
	}
	helpers := min(procs, n) - 1
	if helpers < 1 || !p.owner.TryLock() {
		for task := 0; task < n && !stop.Due(); task++ {
			job.Do(task, scratch)
		}
		return
	}
	defer p.owner.Unlock()
	p.staff(helpers, procs)
	p.job, p.stop, p.shares = job, stop, p.shares[:helpers+1]
	for i := range p.shares {
		p.shares[i].left.Store(uint64(n*i/len(p.shares)) | uint64(n*(i+1)/len(p.shares))<<32)
	}
	p.state.Add(serialStep + open)
	for _, w := range p.workers[:helpers] {
		if w.asleep.Load() && w.asleep.CompareAndSwap(true, false) {
			w.wake <- struct{}{}
		}
	}
	p.work(0, scratch)
	p.state.And(^uint64(open))
	for spins := 1; p.state.Load()&joinedMask != 0; spins++ {
		if spins%(1<<16) == 0 {
			runtime.Gosched()
		}
	}
	p.job, p.stop = nil, nil
}

// staff starts workers until there are enough, and stops those that have no processor from spinning.
func (p *Pool[S]) staff(helpers, procs int) {
	for len(p.workers) < helpers {
		w := &worker{wake: make(chan struct{}, 1)}
		p.workers = append(p.workers, w)
		p.shares = make([]share, len(p.workers)+1)
		go p.serve(w, len(p.workers))
	}
	for i, w := range p.workers {
		if wanted := i < procs-1; w.wanted.Load() != wanted {
			w.wanted.Store(wanted)
		}
	}
}

// work does the tasks of one share, then whatever is left of the others.
func (p *Pool[S]) work(own int, scratch *S) {
	for i := range p.shares {
		s := &p.shares[(own+i)%len(p.shares)]
		for task, ok := s.take(i > 0); ok && !p.stop.Due(); task, ok = s.take(i > 0) {
			p.job.Do(task, scratch)
		}
	}
}

func (p *Pool[S]) serve(w *worker, own int) {
	scratch := new(S)
	for served := uint64(0); ; {
		state := p.await(w, served)
		if !p.state.CompareAndSwap(state, state+1) {
			continue
		}
		if served = state / serialStep; own < len(p.shares) {
			p.work(own, scratch)
		}
		p.state.Add(^uint64(0))
	}
}

// await returns the pool's state once it has an open job other than the one last served.
func (p *Pool[S]) await(w *worker, served uint64) uint64 {
	ready := func(state uint64) bool { return state&open != 0 && state/serialStep != served }
	for {
		for start := time.Now(); w.wanted.Load() && time.Since(start) < spinTime; {
			for range 1 << 10 {
				if state := p.state.Load(); ready(state) {
					return state
				}
			}
		}
		// A job that opens from here on sees the flag, and one that opened before is seen below.
		w.asleep.Store(true)
		if state := p.state.Load(); ready(state) && w.asleep.CompareAndSwap(true, false) {
			return state
		}
		<-w.wake
	}
}
