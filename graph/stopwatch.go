package graph

import (
	"slices"
	"time"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/derived"
	"github.com/tapir/tapir/internal/interrupt"
	"github.com/tapir/tapir/internal/watch"
)

// A stopwatch is a plan that runs the kernels of another, and times them.
type stopwatch struct {
	plan
	of    *plan
	laps  []*lap // one for each part
	spans []backends.Span
}

// A lap times one part of a plan. It stands in for one kind of plan or the other.
type lap struct {
	onHost backends.Plan
	backends.ResidentPlan
	start time.Time
	spans []backends.Span
	whole bool // whether the device does not time its kernels
}

func (l *lap) Run(inputs, outputs [][]byte) error {
	l.start = time.Now()
	defer l.end()
	return l.onHost.Run(inputs, outputs)
}

func (l *lap) RunDeriving(stop interrupt.Signal, inputs, outputs [][]byte, stores []*derived.Store) error {
	l.start = time.Now()
	defer l.end()
	return runOnHost(l.onHost, stop, inputs, outputs, stores)
}

func (l *lap) Launch(launch *backends.Launch) error {
	l.start = time.Now()
	defer l.end()
	return l.ResidentPlan.Launch(launch)
}

func (l *lap) end() {
	if l.whole {
		l.spans[0].End = time.Since(l.start)
	}
}

// lap adds the lap of a part, which has one of the two plans.
func (w *stopwatch) lap(device backends.Device, onHost backends.Plan, resident backends.ResidentPlan) *lap {
	l := &lap{onHost: onHost, ResidentPlan: resident}
	if profiler, ok := device.(backends.Profiler); ok && onHost != nil {
		l.onHost, l.spans = profiler.Timed(onHost)
	} else if profiler, ok := device.(backends.ResidentProfiler); ok && resident != nil {
		l.ResidentPlan, l.spans = profiler.TimedResident(resident)
	} else {
		l.spans, l.whole = make([]backends.Span, 1), true
	}
	w.laps = append(w.laps, l)
	return l
}

func (p *plan) newStopwatch() *stopwatch {
	w, s := &stopwatch{plan: *p, of: p}, p.spread
	if p.piecewise != nil {
		w.piecewise = &piecewise{slices.Clone(p.piecewise.pieces), p.piecewise.arenaBytes}
		for i, piece := range p.piecewise.pieces {
			timed := piece.plan.newStopwatch()
			w.piecewise.pieces[i].cachedPlan, w.laps = &cachedPlan{plan: &timed.plan}, append(w.laps, timed.laps...)
		}
		return w
	}
	if s == nil {
		w.Plan = w.lap(p.device, p.Plan, nil)
		return w
	}
	w.spread = &spread{stages: slices.Clone(s.stages), lanes: s.lanes, homes: s.homes, temporaries: s.temporaries, placed: s.placed}
	for i, st := range s.stages {
		l := w.lap(st.device, st.onHost, st.resident)
		w.spread.stages[i].onHost, w.spread.stages[i].resident = l, l
	}
	return w
}

// runTimed is p.run, and reports the times of the kernels if it succeeds.
func (p *plan) runTimed(b *binding, to *watch.Plan) (step int, err error) {
	w, ok := to.Stopwatches.Get().(*stopwatch)
	if !ok || w.of != p {
		w = p.newStopwatch()
	}
	start := time.Now()
	if step, err = w.run(b); err == nil {
		w.spans = w.spans[:0]
		for _, l := range w.laps {
			late := l.start.Sub(start)
			for _, span := range l.spans {
				w.spans = append(w.spans, backends.Span{Start: late + span.Start, End: late + span.End})
			}
		}
		to.Add(start, w.spans)
	}
	to.Stopwatches.Put(w)
	return step, err
}
