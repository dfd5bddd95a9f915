package graph

import (
	"sync/atomic"

	"github.com/tapir/tapir/backends"
)

// A Stream is a source of random numbers for passes. Each successful pass that draws from it
// moves it on by one; a failed pass leaves it where it was. Any goroutine may use it.
type Stream struct {
	key, position atomic.Uint64
}

var defaultStream atomic.Pointer[Stream]

func init() { Seed(0) }

// Seed restarts the default stream, which new layers, optimizers and data loaders take their own
// seeds from. Call it before making them. A program that never calls it has seed 0.
func Seed(seed int64) { defaultStream.Store(streamOf(backends.Mix(uint64(seed), 0))) }

// DefaultStream returns the stream that [Seed] last started.
func DefaultStream() *Stream { return defaultStream.Load() }

// NextSeed returns 64 random bits from the default stream.
func NextSeed() uint64 {
	var d draws
	return d.next()
}

// NewStream returns a stream of its own for a seed.
func NewStream(seed uint64) *Stream { return streamOf(backends.Mix(seed, 1)) }

func streamOf(key uint64) *Stream {
	s := new(Stream)
	s.key.Store(key)
	return s
}

// State implements [Stateful].
func (s *Stream) State() map[string]Tensor {
	return map[string]Tensor{"key": Scalar(s.key.Load()), "position": Scalar(s.position.Load())}
}

// PrepareState implements [Stateful].
func (s *Stream) PrepareState(state map[string]Tensor) (commit func(), err error) {
	err = Try(func() {
		word := func(name string) uint64 {
			if x := state[name]; !x.Defined() || x.DType() != Uint64 || x.Rank() != 0 {
				Fail("PrepareState", nil, "a stream's %s must be a uint64 scalar", name)
			}
			return Values[uint64](state[name])[0]
		}
		key, position := word("key"), word("position")
		commit = func() { s.key.Store(key); s.position.Store(position) }
	})
	return commit, err
}

// draws is one pass's place in a stream.
type draws struct {
	stream   *Stream
	position uint64 // taken at the first draw
	count    uint64
}

func (d *draws) next() uint64 {
	if d.count == 0 {
		if d.stream == nil {
			d.stream = defaultStream.Load()
		}
		d.position = d.stream.position.Add(1)
	}
	d.count++
	return backends.Mix(backends.Mix(d.stream.key.Load(), d.position), d.count)
}

// undo gives the position back, unless a concurrent pass has already taken the next.
func (d *draws) undo() {
	if d.count > 0 {
		d.stream.position.CompareAndSwap(d.position, d.position-1)
	}
}
