package graph

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph/internal/resident"
	"github.com/tapir/tapir/internal/interrupt"
)

// A spreadRun is one run of a spread.
type spreadRun struct {
	*spread
	slots       []operand
	temporaries []Tensor // those on the host are kept from run to run
	stages      []stageRun
	sums        []func() error // for each slot that a sum over ranks has been started on, what waits for it
}

type stageRun struct {
	done     sync.WaitGroup
	finished bool // whether it has succeeded
	err      error
	panicked any // or errExited

	binding
	launch backends.Launch
	blocks []*resident.Block
}

var errExited = errors.New("the goroutine exited")

// run runs the stages, those of each device on a goroutine of their own, and returns when all have
// ended. A [backends.Fault] is given with the index that its node has in the whole program.
func (s *spread) run(b *binding) (failed *stage, err error) {
	r := s.runs.Get()
	r.start(s, b)
	succeeded := false
	defer func() { r.finish(b, succeeded) }()
	var others sync.WaitGroup
	defer others.Wait()
	for i, lane := range slices.Backward(s.lanes) {
		if i > 0 {
			others.Go(func() { r.runLane(lane) })
		} else {
			r.runLane(lane)
		}
	}
	others.Wait()
	r.awaitSums()
	failed, err = r.failure()
	succeeded = err == nil
	return failed, err
}

func (r *spreadRun) start(s *spread, b *binding) {
	if r.spread == nil {
		r.spread, r.temporaries, r.stages = s, make([]Tensor, len(s.temporaries)), make([]stageRun, len(s.stages))
	}
	r.slots = append(r.slots[:0], b.operands...)
	for _, x := range b.results {
		r.slots = append(r.slots, operand{Tensor: x})
	}
	for i, l := range s.temporaries {
		if x := &r.temporaries[i]; !x.Defined() {
			*x = allocateIn(s.homes[len(b.results)+i], l)
		}
		r.slots = append(r.slots, operand{Tensor: r.temporaries[i]})
	}
	if r.sums == nil {
		r.sums = make([]func() error, len(r.slots))
	}
	for i := range r.stages {
		st := &r.stages[i]
		st.finished, st.err, st.panicked, st.stop = false, nil, nil, b.stop
		st.done.Add(1)
	}
}

// finish gives back the device memory of the temporaries, and of the results if there are none to be had.
func (r *spreadRun) finish(b *binding, succeeded bool) {
	for _, x := range r.temporaries {
		x.data.recycle()
	}
	for _, x := range b.results {
		if !succeeded && !slices.ContainsFunc(b.operands, func(o operand) bool { return o.data == x.data }) { // see InPlace
			x.data.recycle()
		}
	}
	clear(r.slots)
	r.runs.Put(r)
}

// runLane runs stages in turn. One that fails stops only those that wait for it, so the error that is
// reported does not depend on timing.
func (r *spreadRun) runLane(lane []int) {
	defer func() {
		if len(lane) > 0 { // a Go function has panicked, or has called runtime.Goexit
			r.stages[lane[0]].panicked = cmp.Or[any](recover(), errExited)
			for _, i := range lane {
				r.stages[i].done.Done()
			}
		}
	}()
	for ; len(lane) > 0; lane = lane[1:] {
		st, run := &r.spread.stages[lane[0]], &r.stages[lane[0]]
		if !slices.ContainsFunc(st.After, func(i int) bool { r.stages[i].done.Wait(); return !r.stages[i].finished }) {
			run.err = r.runStage(st, run)
			run.finished = run.err == nil
		}
		run.done.Done()
	}
}

// runStage runs a stage, after the sums that it reads, and starts its own.
func (r *spreadRun) runStage(st *stage, run *stageRun) error {
	for _, slot := range st.Reads {
		if wait := r.sums[slot]; wait != nil {
			if err := wait(); err != nil {
				return err
			}
		}
	}
	if err := run.run(st, r.slots); err != nil || st.Sum == nil {
		return err
	}
	slot := st.Writes[st.Summed]
	b, _, err := r.slots[slot].data.copies.Load().Read(st.pool, 0, st.Sum.Bytes(), true)
	if err != nil {
		return err
	}
	defer b.Done() // the slot keeps it
	r.sums[slot] = sync.OnceValue(st.Sum.Func.Sum(backends.Message{DType: st.Sum.DType, Len: st.Sum.Len(), Buffer: b.Buffer}))
	return nil
}

// awaitSums waits for the sums that no stage has read.
func (r *spreadRun) awaitSums() {
	for i := range r.stages {
		if st, run := &r.spread.stages[i], &r.stages[i]; st.Sum != nil && run.finished {
			run.err, r.sums[st.Writes[st.Summed]] = r.sums[st.Writes[st.Summed]](), nil
		}
	}
}

// failure returns the error that one plan of the whole program would have given, or carries on a panic.
func (r *spreadRun) failure() (failed *stage, err error) {
	var least [2]int
	for i := range r.stages {
		st, run := &r.spread.stages[i], &r.stages[i]
		if run.panicked == errExited {
			runtime.Goexit()
		} else if run.panicked != nil {
			panic(run.panicked)
		}
		var rank [2]int
		if fault, ok := errors.AsType[*backends.Fault](run.err); ok {
			rank = [2]int{1, st.Origins[fault.Node]}
			if st.Nodes[fault.Node].Op == backends.Require {
				rank[0]++
			}
			run.err = &backends.Fault{Node: rank[1], Index: fault.Index, Err: fault.Err}
		}
		if run.err != nil && (err == nil || slices.Compare(rank[:], least[:]) < 0) {
			failed, err, least = st, run.err, rank
		}
	}
	return failed, err
}

func (r *stageRun) run(st *stage, slots []operand) (err error) {
	defer r.reset()
	if r.stop.Due() {
		return interrupt.Err
	}
	if st.pool != nil {
		return r.runResident(st, slots)
	}
	for _, slot := range st.Reads {
		if x := slots[slot]; x.data.home() != nil {
			if _, err := x.data.copies.Load().Host(); err != nil {
				return err
			}
		}
		r.addInput(slots[slot].Tensor)
		r.stores = append(r.stores, slots[slot].store)
	}
	for _, slot := range st.Writes {
		r.addOutput(slots[slot].Tensor)
	}
	return runOnHost(st.onHost, r.stop, r.inputs, r.outputs, r.stores)
}

func (r *stageRun) runResident(st *stage, slots []operand) error {
	l := &r.launch
	defer func() {
		for _, b := range r.blocks {
			b.Done()
		}
		r.blocks, *l = r.blocks[:0], backends.Launch{Inputs: l.Inputs[:0], Outputs: l.Outputs[:0]}
	}()
	for i, slot := range st.Reads {
		x := slots[slot]
		if len(x.layout.Shape) == 0 && (x.data == nil || x.data.bytes != nil) {
			l.Inputs = append(l.Inputs, backends.Operand{Offset: r.addScalar(x.layout.DType, x.element(0))})
			continue
		}
		b, at, err := x.data.read(st.pool, int(x.word), st.extents[i], x.lasting || x.layout.place == st.place)
		if err != nil {
			return err
		}
		r.blocks, l.Inputs = append(r.blocks, b), append(l.Inputs, backends.Operand{Buffer: b.Buffer, Offset: at})
	}
	for _, slot := range st.Writes {
		b, err := slots[slot].data.copies.Load().Write()
		if err != nil {
			return err
		}
		r.blocks, l.Outputs = append(r.blocks, b), append(l.Outputs, b.Buffer)
	}
	scratch, err := st.pool.Scratch(st.resident.Scratch())
	if err != nil {
		return err
	}
	r.blocks, l.Scratch, l.Scalars = append(r.blocks, scratch), scratch.Buffer, r.scalars
	return st.resident.Launch(l)
}

func onDevice(device backends.Device, err error) error {
	return fmt.Errorf("device %s: %w", device.Name(), err)
}
