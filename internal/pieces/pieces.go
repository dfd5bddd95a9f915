// Package pieces saves and restores the state of a [graph.Stateful] from one list of its pieces.
package pieces

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tapir/tapir/graph"
)

// A List has the pieces of a state, by name.
type List map[string]Piece

// A Piece is one tensor of a state.
type Piece struct {
	Value graph.Tensor
	// Check, which may be nil, says what is wrong with a new value of the right type and shape.
	Check func(graph.Tensor) error
	Set   func(graph.Tensor)
}

// Scalar returns the piece for *p. If valid is not nil, it says which values *p may have.
func Scalar[T graph.Element](p *T, valid func(T) bool) Piece {
	return Piece{
		Value: graph.Scalar(*p),
		Check: func(x graph.Tensor) error {
			if v := graph.Values[T](x)[0]; valid != nil && !valid(v) {
				return fmt.Errorf("%v is out of range", v)
			}
			return nil
		},
		Set: func(x graph.Tensor) { *p = graph.Values[T](x)[0] },
	}
}

// Count returns the piece for a number that is never negative.
func Count(p *int) Piece { return Scalar(p, func(n int) bool { return n >= 0 }) }

// AddStream adds the state of a random stream, under "random.".
func (l List) AddStream(s *graph.Stream) {
	for name, value := range s.State() {
		l["random."+name] = Piece{
			Value: value,
			Set: func(x graph.Tensor) {
				state := s.State()
				state[name] = x
				commit, _ := s.PrepareState(state) // a stream takes any values of the right types
				commit()
			},
		}
	}
}

// State implements [graph.Stateful] for pieces that mu guards.
func State(mu sync.Locker, list func() List) map[string]graph.Tensor {
	mu.Lock()
	defer mu.Unlock()
	state := map[string]graph.Tensor{}
	for name, piece := range list() {
		state[name] = piece.Value
	}
	return state
}

// Prepare implements [graph.Stateful] for pieces that mu guards.
func Prepare(mu sync.Locker, list func() List, state map[string]graph.Tensor) (commit func(), err error) {
	mu.Lock()
	defer mu.Unlock()
	var l List
	state = maps.Clone(state)
	if err := graph.Try(func() { l = list(); l.check(state) }); err != nil {
		return nil, err
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		for name, piece := range l {
			piece.Set(state[name])
		}
	}, nil
}

// check fails unless state fits the list. It makes the tensors of state plain.
func (l List) check(state map[string]graph.Tensor) {
	const op = "PrepareState"
	for _, name := range slices.Sorted(maps.Keys(l)) {
		piece, x := l[name], state[name]
		if !x.Defined() {
			graph.Fail(op, nil, "%s is missing", name)
		}
		if x.DType() != piece.Value.DType() || !x.SameShape(piece.Value) {
			graph.Fail(op, []graph.Tensor{x, piece.Value}, "%s has the wrong type or shape", name)
		}
		state[name] = x.Contiguous()
		if piece.Check != nil {
			if err := piece.Check(state[name]); err != nil {
				graph.Fail(op, nil, "%s: %w", name, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if _, ok := l[name]; !ok {
			graph.Fail(op, nil, "%s is no part of the state", name)
		}
	}
}
