package distributed

import (
	"cmp"
	"errors"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/optim"
)

// A World is one rank's view of a job. It belongs to one goroutine at a time.
//
// Its methods are collective unless they say otherwise, and so are the steps of the optimizers that it has
// distributed: every rank makes the same calls in the same order. If they do not, each gets an error.
type World struct {
	host   backends.Communicator
	plans  backends.Communicator // for the sums inside steps
	device backends.Device       // or nil for the default one
	sumOp  *graph.Op

	shard    graph.Shard // of the latest batch
	pass     *pass       // the step in progress, if any
	disputed bool        // whether the latest vote calls for settling an audit
	traffic  []int
	ended    error // why the world can no longer be used
	teams    map[*optim.Optimizer]*team
}

// Run calls f as one rank of a job, and then closes the communicator. The rank's steps run on device,
// or if that is nil, on the default one. Most programs call [Local] or mpi.Run instead.
//
// Run returns f's error, or the [*graph.Error] that f panics with, or else the error of another rank.
// Once one rank has left its f, the collective calls of the others fail.
func Run(c backends.Communicator, device backends.Device, f func(world *World) error) (err error) {
	w := &World{host: c, plans: c, device: device, teams: map[*optim.Optimizer]*team{}}
	w.sumOp = newSumOp(w, nil)
	err = errPanicked
	defer func() { err = cmp.Or(err, w.leave(err)) }()
	if failure := graph.Try(func() {
		w.joinDevices()
		err = f(w)
	}); failure != nil {
		return failure
	}
	return err
}

// Alone calls f as the only rank of a job.
func Alone(f func(world *World) error) error { return Run(newRoom(1)[0], nil, f) }

var (
	errPanicked = errors.New("it has panicked")
	errNoBatch  = errors.New("there is no batch to share: take one from a distributed loader, or call World.Split or World.Hold")
	errEnded    = errors.New("the job has ended")
)

// joinDevices lets the devices add up their own memory, if all of them can.
func (w *World) joinDevices() {
	device := w.device
	if device == nil {
		device, _ = graph.DefaultDevice() // the first pass reports a bad one
	}
	joiner, can := device.(backends.Joiner)
	if w.Size() == 1 || w.Sum(graph.Scalar(can)).Item() < float64(w.Size()) {
		return
	}
	joined, err := joiner.Join(w.host)
	if joined != nil {
		w.plans, w.sumOp = joined, newSumOp(w, device)
	}
	must("Run", w.agree(errand{name: "Run"}, err))
}

// leave tells the other ranks that this one has ended, with an error or not, and closes the communicators.
func (w *World) leave(cause error) (err error) {
	if w.ended == nil {
		err = w.vote(errand{name: theEnd}, cause)
	}
	if w.ended = errEnded; w.plans != w.host {
		err = errors.Join(err, w.plans.Close())
	}
	return errors.Join(err, w.host.Close())
}

// Rank returns the number of this rank, from 0. It is not collective.
func (w *World) Rank() int { return w.host.Rank() }

// Size returns the number of ranks. It is not collective.
func (w *World) Size() int { return w.host.Size() }

// Device returns the device of this rank's steps, for [graph.On], or nil for the default one. It is not collective.
func (w *World) Device() backends.Device { return w.device }

// Traffic returns the size in bytes of each sum over ranks in the latest step. It is not collective.
func (w *World) Traffic() []int { return append([]int{}, w.traffic...) }

// OnFirst calls f on rank 0 alone, to write a file for instance. All ranks wait for it, and fail if it does.
func (w *World) OnFirst(f func() error) (err error) {
	if w.Rank() == 0 {
		if failure := graph.Try(func() { err = f() }); failure != nil {
			err = failure
		}
	}
	return w.agree(errand{name: "OnFirst"}, err)
}

// failure returns a [*graph.Error] at the user's line, or nil if cause is.
func failure(op string, cause error) error {
	if _, located := cause.(*graph.Error); located || cause == nil {
		return cause
	}
	return graph.Try(func() { graph.Fail(op, nil, "%w", cause) })
}

func must(op string, cause error) {
	if cause != nil {
		panic(failure(op, cause))
	}
}
