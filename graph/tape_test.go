package graph_test

import (
	"bytes"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

// pass runs a pass that has no result.
func pass(f func(t *graph.Tape), options ...graph.Option) error {
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor { f(t); return graph.Tensor{} }, options...)
	return err
}

func pendingNumber(t *graph.Tape, v float64) graph.Tensor {
	return ops.Add(t.Watch(graph.Scalar(v)), 0)
}

func TestOnlyReturnedAndKeptTensorsOutliveAPass(t *testing.T) {
	var returned, kept, lost graph.Tensor
	var ended *graph.Tape
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		ended, returned, kept, lost = t, pendingNumber(t, 1), t.Keep(pendingNumber(t, 2)), pendingNumber(t, 3)
		return returned
	})
	require.NoError(t, err)
	assert.Nil(t, kept.Tape())
	optest.Fails(t, func() { lost.Item() }, "Keep")
	optest.Fails(t, func() { ended.Watch(kept) }, "pass has ended")
	optest.Fails(t, func() { (*graph.Tape)(nil).Watch(kept) }, "the tape is nil")

	// The next pass reuses the recording.
	assert.ErrorContains(t, pass(func(t *graph.Tape) { ops.Add(pendingNumber(t, 4), lost) }), "Keep")
	sum, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Add(ops.Add(pendingNumber(t, 4), kept), returned) })
	require.NoError(t, err)
	assert.Equal(t, 7.0, sum.Item())
}

func TestAFailedPassKeepsNothing(t *testing.T) {
	var kept graph.Tensor
	require.Error(t, pass(func(t *graph.Tape) { kept = t.Keep(pendingNumber(t, 1)); ops.Reshape(kept, 2) }))
	optest.Fails(t, func() { kept.Item() }, "successful pass")
}

func TestTwoTapesDoNotMix(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0.0))
	require.NoError(t, pass(func(outer *graph.Tape) {
		x := pendingNumber(outer, 1)
		assert.ErrorContains(t, pass(func(inner *graph.Tape) { ops.Add(x, pendingNumber(inner, 2)) }), "two different tapes")
		assert.ErrorContains(t, pass(func(inner *graph.Tape) { inner.Assign(v, x) }), "another tape")
		assert.ErrorContains(t, pass(func(inner *graph.Tape) { inner.Keep(x) }), "another tape")
		_, err := graph.Run(func(*graph.Tape) graph.Tensor { return x })
		assert.ErrorContains(t, err, "another tape")
	}))
}

// hookOp returns its operand, after calling hook.
var (
	hook   func() error
	hookOp = graph.Register(graph.OpDef{
		Name:  "Hook",
		Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
		Func:  func(_ []int, in []graph.Tensor) ([]graph.Tensor, error) { return in, hook() },
	})
)

func TestTwoGoroutinesOnOneTapeAreAnError(t *testing.T) {
	err := pass(func(t *graph.Tape) {
		var other sync.WaitGroup
		hook = func() error { // the tape is in use until the other goroutine has run into it
			other.Go(func() { t.Watch(graph.Scalar(2)) })
			for stacks := make([]byte, 1<<20); !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("[sync.Mutex.Lock")); {
				runtime.Gosched()
			}
			return nil
		}
		hookOp.Apply(nil, pendingNumber(t, 1)).Item()
		other.Wait()
	})
	assert.ErrorContains(t, err, "two goroutines")
}

func TestReadsInAPassCostLinearWork(t *testing.T) {
	work := func(steps int) (computed, compiled int64) {
		spy := new(optest.Spy)
		require.NoError(t, pass(func(tape *graph.Tape) {
			x := tape.Watch(graph.Scalar(0.0))
			y := x
			for i := range steps {
				y = ops.Add(y, ops.Add(x, 1))
				require.Equal(t, float64(i+1), y.Item())
			}
			assert.Equal(t, float64(steps+1), autodiff.Grad(y, x)[0].Item())
		}, graph.On(spy)))
		return spy.Computed.Load(), spy.Compiled.Load()
	}
	short, plans := work(50)
	long, samePlans := work(200)
	assert.Less(t, long, 5*short)
	assert.Equal(t, plans, samePlans)
}

func TestAFailureThatIsCaughtStillEndsThePass(t *testing.T) {
	v, cause := graph.NewVar(graph.Scalar(0.0)), errors.New("broken")
	hook = func() error { return cause }
	err := pass(func(tape *graph.Tape) {
		assert.ErrorIs(t, graph.Try(func() { hookOp.Apply(nil, pendingNumber(tape, 1)).Item() }), cause)
		tape.Assign(v, graph.Scalar(1.0))
	})
	assert.ErrorIs(t, err, cause)
	assert.Zero(t, v.Value().Item())
}

func TestStreams(t *testing.T) {
	draw := func(s *graph.Stream) (keys []uint64) {
		require.NoError(t, pass(func(t *graph.Tape) {
			keys = append(graph.Values[uint64](t.RandomKey()), graph.Values[uint64](t.RandomKey())...)
		}, graph.WithStream(s)))
		return keys
	}
	a, b := graph.NewStream(1), graph.NewStream(1)
	first, second := draw(a), draw(a)
	assert.NotEqual(t, first[0], first[1])
	assert.NotContains(t, second, first[1])
	assert.NotEqual(t, first, draw(graph.NewStream(2)))

	require.NoError(t, pass(func(*graph.Tape) {}, graph.WithStream(b)))
	require.Error(t, pass(func(t *graph.Tape) { ops.Reshape(t.RandomKey(), 2) }, graph.WithStream(b)))
	assert.Equal(t, first, draw(b), "neither a pass that draws nothing nor a failed one moves the stream")
}
