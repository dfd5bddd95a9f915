package graph

import (
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/derived"
	"github.com/tapir/tapir/internal/interrupt"
	"github.com/tapir/tapir/internal/pool"
)

// A piecewise plan runs a trace as a row of small plans. The tapes of a recursive or hand-unrolled
// model may all differ, and planning one whole would take longer than running it, but they are made
// of the same few pieces. Whether and where a trace is cut depends on that trace alone, so its bits
// do not depend on what ran before.
type piecewise struct {
	pieces     []piece
	arenaBytes int
}

type piece struct {
	*cachedPlan
	steps           []int32 // of the whole trace, that its own are
	inputs, outputs []berth
}

// A berth is where a value lies while the pieces run.
type berth struct {
	kind berthKind
	at   int // the number of the input or output, or the offset in the arena
}

type berthKind uint8

const (
	inArena berthKind = iota + 1
	inInput
	inOutput
)

type piecewiseRun struct {
	arena []byte
	binding
}

const maxHeadroom = 64 << 20

var piecewiseRuns pool.Pool[piecewiseRun]

// run is like plan.run.
func (p *piecewise) run(whole *binding) (step int, err error) {
	r := piecewiseRuns.Get()
	defer piecewiseRuns.Put(r)
	if len(r.arena) < p.arenaBytes {
		r.arena = nil // which makes room
		// The next tape may well be longer.
		if r.arena, err = align.Allocate(p.arenaBytes + min(p.arenaBytes/2, maxHeadroom)); err != nil {
			panic(newError("Run", nil, err, nil))
		}
	}
	memory := func(b berth) []byte {
		switch b.kind {
		case inInput:
			return whole.inputs[b.at]
		case inOutput:
			return whole.outputs[b.at]
		}
		return r.arena[b.at:]
	}
	defer r.reset()
	for i := range p.pieces {
		piece := &p.pieces[i]
		r.reset()
		if r.stop = whole.stop; r.stop.Due() {
			return 0, interrupt.Err
		}
		for _, b := range piece.inputs {
			var store *derived.Store
			if b.kind == inInput {
				store = whole.stores[b.at]
			}
			r.inputs, r.stores = append(r.inputs, memory(b)), append(r.stores, store)
		}
		for j, b := range piece.outputs {
			r.outputs = append(r.outputs, memory(b)[:piece.plan.outputBytes[j]])
		}
		if step, err := piece.plan.run(&r.binding); err != nil {
			return int(piece.steps[step]), err
		}
	}
	return 0, nil
}
