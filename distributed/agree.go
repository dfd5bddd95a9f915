package distributed

import (
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/optim"
)

// Whatever the ranks do together starts with a vote, whose messages never differ in size. A rank that has
// failed votes against, in place of whatever it would have done next. So no rank waits for a message that
// another will not send, and all come to the same outcome.

// An errand is what a rank is about to do.
type errand struct {
	name    string
	detail  uint64  // a hash of anything else that must be the same on all ranks
	opinion opinion // of a step's audit
}

const theEnd = "the end of its function"

func (e errand) hash() int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(e.name))
	return int64(h.Sum64() + e.detail)
}

// A RankError is the cause of a failure on this rank that is due to one on another. It is
// [optim.ErrNotFinite] if that one is.
type RankError struct {
	Rank    int
	Message string // of that rank's error

	notFinite bool
}

// Error implements the error interface.
func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %s", e.Rank, e.Message) }

// Is lets a loop that skips a batch after [optim.ErrNotFinite] do so on all ranks.
func (e *RankError) Is(target error) bool { return e.notFinite && target == optim.ErrNotFinite }

// How a rank has fared. The worst is blamed: any other failure may leave the rest with values that are not finite.
const (
	fine = iota
	notFinite
	failed
	finished
	quit
)

func conditionOf(e errand, own error) int64 {
	switch {
	case e.name == theEnd && own == nil:
		return finished
	case e.name == theEnd:
		return quit
	case own == nil:
		return fine
	case errors.Is(own, optim.ErrNotFinite):
		return notFinite
	}
	return failed
}

// agree returns nil, on all ranks, if none has an error of its own and all have the same errand.
// Otherwise it returns an error on all, which also settles any step in progress.
func (w *World) agree(e errand, own error) error {
	if w.pass != nil && w.pass.verdict != nil {
		return w.pass.verdict
	}
	err := w.ended
	if err == nil {
		err = w.vote(e, own)
	}
	if w.pass != nil {
		w.pass.verdict = err
	}
	return err
}

func (w *World) vote(e errand, own error) error {
	condition := conditionOf(e, own)
	votes, err := w.gather(condition, e.hash(), e.opinion[0], e.opinion[1])
	if err != nil {
		return err
	}
	conditions, errands := votes[:w.Size()], votes[w.Size():2*w.Size()]
	w.disputed = disputed(votes[2*w.Size():3*w.Size()]) || disputed(votes[3*w.Size():])
	worst := slices.Max(conditions)
	switch {
	case worst == fine:
		return w.compare(e, errands)
	case slices.Min(conditions) == finished && worst == finished:
		return nil
	case worst == finished:
		w.ended = &RankError{Rank: slices.Index(conditions, worst), Message: "it has finished, and the others have not"}
		return w.ended
	}
	blamed := &RankError{Rank: slices.Index(conditions, worst), notFinite: worst == notFinite}
	if blamed.Message, err = w.hear(blamed.Rank, fmt.Sprint(own)); err != nil {
		return err
	}
	if worst == quit {
		w.ended = blamed
	}
	if condition == worst {
		return own
	}
	return blamed
}

// compare returns an error that describes two errands, unless all have the same hash.
func (w *World) compare(e errand, hashes []int64) error {
	other := slices.IndexFunc(hashes, func(hash int64) bool { return hash != hashes[0] })
	if other < 0 {
		return nil
	}
	first, err := w.hear(0, e.name)
	if err != nil {
		return err
	}
	second, err := w.hear(other, e.name)
	if err != nil {
		return err
	}
	if first == second {
		second = "one that differs from it"
	}
	return fmt.Errorf("the ranks are out of step: rank 0 is at %s, and rank %d at %s", first, other, second)
}

// gather returns the first value of every rank, then the second of every rank, and so on.
func (w *World) gather(values ...int64) ([]int64, error) {
	all := make([]int64, len(values)*w.Size())
	for i, v := range values {
		all[i*w.Size()+w.Rank()] = v
	}
	m := backends.Message{DType: graph.Int64, Len: len(all), Host: bytesOf(all)}
	return all, w.check(w.host.Sum(m)())
}

// broadcast returns the data of the rank root.
func (w *World) broadcast(root int, data []byte) ([]byte, error) {
	size := []int64{int64(len(data))}
	if err := w.check(w.host.Broadcast(bytesOf(size), root)); err != nil {
		return nil, err
	}
	if w.Rank() != root {
		data = make([]byte, size[0])
	}
	return data, w.check(w.host.Broadcast(data, root))
}

func (w *World) hear(root int, text string) (string, error) {
	data, err := w.broadcast(root, []byte(text))
	return string(data), err
}

// check ends the world if a communicator has failed.
func (w *World) check(err error) error {
	if err != nil && w.ended == nil {
		w.ended = err
	}
	return err
}
