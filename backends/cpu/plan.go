package cpu

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/irregular"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/derived"
	"github.com/tapir/tapir/internal/interrupt"
	"github.com/tapir/tapir/internal/pool"
)

type plan struct {
	lifetimes
	owner       *resources
	steps       []step
	outputs     int
	derivations int // how many of the first steps are those
	arenaBytes  int
	flags       int   // their offset in the arena
	requires    []int // the node that each flag belongs to
}

// A step is a part of a plan that must be done before the next begins.
type step interface {
	run(r *run) *backends.Fault
}

// A run is the memory of one call of a plan. Runs are shared by all the plans of a device.
type run struct {
	owner     *resources
	arena     []byte
	memory    [][]byte // by slot: the arena, nil for counters and for private memory, derived results, the outputs, the inputs
	scratch   scratch
	loops     loopJob
	irregular irregularJob
	sums      []startedSum

	stores, sources []*derived.Store // of the inputs, and of the derivation at hand
	underived       [][]byte         // room for the results of derivations that cannot be kept
}

const (
	arenaSlot = iota
	counterSlot
	privateSlot
	firstDerivedSlot
)

// scratch is the working memory of one goroutine.
type scratch struct {
	irregular.Scratch
	offsets [kernel.MaxAccesses]int
	private []byte
	memory  [][]byte         // a run's, with the private memory
	stop    interrupt.Signal // of the run that owns it, if one does
}

// Stop implements [workers.Stopper].
func (s *scratch) Stop() interrupt.Signal { return s.stop }

const maxSmallArena = 1 << 20

// acquire returns a run with room for the plan, and the pool to put it back in.
func (p *plan) acquire() (_ *run, _ *pool.Pool[run], err error) {
	runs := &p.owner.smallRuns
	if p.arenaBytes > maxSmallArena {
		runs = &p.owner.largeRuns
	}
	r := runs.Get()
	if r.owner == nil {
		r.owner = p.owner
	}
	if len(r.arena) < p.arenaBytes {
		r.arena = nil // which makes room
		if r.arena, err = align.Resident(p.arenaBytes); err != nil {
			return nil, nil, err
		}
	}
	return r, runs, nil
}

// reserve has another core get a large arena ready for the first run, and returns what waits for that.
func (p *plan) reserve() (wait func()) {
	var ready sync.WaitGroup
	if p.arenaBytes > maxSmallArena {
		ready.Go(func() {
			if r, runs, err := p.acquire(); err == nil { // or else that run will report it
				runs.Put(r)
			}
		})
	}
	return ready.Wait
}

func (p *plan) Run(inputs, outputs [][]byte) error { return p.RunDeriving(nil, inputs, outputs, nil) }

// RunDeriving implements [derived.Plan].
func (p *plan) RunDeriving(stop interrupt.Signal, inputs, outputs [][]byte, stores []*derived.Store) error {
	r, runs, err := p.acquire()
	if err != nil {
		return err
	}
	r.memory = slices.Grow(r.memory[:0], firstDerivedSlot+p.derivations)[:firstDerivedSlot+p.derivations]
	r.memory = append(append(r.memory, outputs...), inputs...)
	r.memory[arenaSlot], r.stores = r.arena, stores
	err = p.execute(r, stop)
	clear(r.memory)
	r.stores, r.scratch.stop = nil, nil
	runs.Put(r)
	return err
}

func (p *plan) execute(r *run, stop interrupt.Signal) error {
	flags := kernel.Elements[uint32](r.arena[p.flags:][:4*len(p.requires)])
	clear(flags)
	for i, s := range p.steps[:p.derivations] { // their results are kept, so none may stop halfway
		_ = s.run(r)
		if r.memory[firstDerivedSlot+i] == nil {
			return fmt.Errorf("%w: there is no room for a packed copy of a weight", backends.ErrOutOfMemory)
		}
		if stop.Due() {
			return interrupt.Err
		}
	}
	r.scratch.stop = stop
	for _, s := range p.steps[p.derivations:] {
		if fault := s.run(r); fault != nil {
			r.abandonSums()
			return fault
		}
		if stop.Due() {
			r.abandonSums()
			return interrupt.Err
		}
	}
	if i := slices.IndexFunc(flags, func(flag uint32) bool { return flag != 0 }); i >= 0 {
		return &backends.Fault{Node: p.requires[i]}
	}
	return nil
}

// A location is a place in a run's memory.
type location struct {
	slot, offset int
	shifts       []shift
}

func (l *location) resolve(memory [][]byte) int {
	offset := l.offset
	for i := range l.shifts {
		offset += l.shifts[i].bytes(memory)
	}
	return offset
}

// A shift is the part of an offset that a slice's start decides.
type shift struct {
	start         location
	stride, limit int
	access        int // which of a launch's offsets it moves
}

func (s *shift) bytes(memory [][]byte) int {
	start := backends.Int64.Load(memory[s.start.slot][s.start.offset:], 0)
	return int(min(uint64(start), uint64(s.limit))) * s.stride
}
