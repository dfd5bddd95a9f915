package graph_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func increment(t *testing.T, v *graph.Var, times int) {
	for range times {
		require.NoError(t, pass(func(t *graph.Tape) { t.Assign(v, ops.Add(t.Read(v), 1)) }))
	}
}

func TestAssignmentsCommitTogether(t *testing.T) {
	a, b := graph.NewVar(graph.Scalar(1)), graph.NewVar(graph.Scalar(2))
	for i := range 5 {
		require.NoError(t, pass(func(tape *graph.Tape) {
			oldA, oldB := tape.Read(a), tape.Read(b)
			tape.Assign(a, oldB)
			tape.Assign(b, oldA)
			assert.Equal(t, float64(2-i%2), tape.Read(a).Item(), "a pass sees its own assignments")
		}))
	}
	assert.Equal(t, []float64{2, 1}, []float64{a.Value().Item(), b.Value().Item()})
}

func TestAPassSeesOneMoment(t *testing.T) {
	v := graph.NewVar(graph.New([]int{0}))
	increment(t, v, 2) // from here on, its memory is reused
	outer, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		increment(t, v, 3)
		inner, err := graph.Run(func(tape *graph.Tape) graph.Tensor { increment(t, v, 4); return tape.Read(v) })
		require.NoError(t, err)
		assert.Equal(t, 5.0, inner.Item())
		return tape.Read(v)
	})
	require.NoError(t, err)
	assert.Equal(t, []float64{2, 9}, []float64{outer.Item(), v.Value().Item()})
}

func TestAnOvertakenPassLosesNoUpdate(t *testing.T) {
	for looks, wantCalls := range map[bool]int{false: 1, true: 2} {
		v, calls := graph.NewVar(graph.Scalar(0)), 0
		require.NoError(t, pass(func(tape *graph.Tape) {
			x := tape.Read(v)
			if looks {
				x.Item()
			}
			if calls++; calls == 1 {
				increment(t, v, 1)
			}
			tape.Assign(v, ops.Add(x, 10))
		}))
		assert.Equal(t, 11.0, v.Value().Item())
		assert.Equal(t, wantCalls, calls)
	}
}

func TestAPassThatOvertakesItselfFails(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0))
	assert.ErrorContains(t, pass(func(t *graph.Tape) {
		t.Assign(v, graph.Scalar(int(t.Read(v).Item())))
		v.Set(graph.Scalar(1))
	}), "kept changing")
}

func TestAPassInsideAnOvertakenOneTakesEffectOnce(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0))
	var errs []error
	require.NoError(t, pass(func(tape *graph.Tape) {
		tape.Assign(v, graph.Scalar(int(tape.Read(v).Item())+10))
		errs = append(errs, pass(func(inner *graph.Tape) { inner.Assign(v, ops.Add(inner.Read(v), 1)) }))
		assert.NoError(t, pass(func(inner *graph.Tape) { inner.Read(v) }))
	}))
	require.Len(t, errs, 2)
	assert.NoError(t, errs[0])
	assert.ErrorContains(t, errs[1], "would take effect twice")
	assert.Equal(t, 11.0, v.Value().Item())
}

func TestAPassMayWaitForAnotherOnTheVariablesThatItHasClaimed(t *testing.T) {
	v, calls := graph.NewVar(graph.Scalar(0)), 0
	require.NoError(t, pass(func(tape *graph.Tape) {
		tape.Assign(v, graph.Scalar(int(tape.Read(v).Item())+10))
		if calls++; calls <= 4 {
			var other sync.WaitGroup
			other.Go(func() { increment(t, v, 1) })
			other.Wait()
		}
	}))
	assert.Equal(t, 14.0, v.Value().Item())
}

func TestSetMayChangeTheType(t *testing.T) {
	v := graph.NewVar(graph.New([]int{1}))
	increment(t, v, 3)
	calls := 0
	sum, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		if calls++; calls == 1 {
			v.Set(ops.Transpose(graph.New([]float32{1, 2, 3, 4}, 2, 2), 0, 1))
		}
		return ops.Sum(t.Read(v))
	})
	require.NoError(t, err)
	assert.Equal(t, 10.0, sum.Item())
	increment(t, v, 3)
	assert.Equal(t, graph.Type{DType: graph.Float32, Shape: []int{2, 2}}, v.Type())
	assert.Equal(t, []float32{4, 6, 5, 7}, graph.Values[float32](v.Value()))
}

func TestVarErrors(t *testing.T) {
	v := graph.NewVar(graph.New([]float32{1, 2}))
	assert.ErrorContains(t, pass(func(t *graph.Tape) { t.Assign(v, graph.New([]float32{1})) }), "Assign(float32[2], float32[1])")
	assert.ErrorContains(t, pass(func(t *graph.Tape) { t.Assign(v, graph.New([]float64{1, 2})) }), "not the variable's")
	assert.ErrorContains(t, pass(func(t *graph.Tape) { t.Assign(v, graph.Tensor{}) }), "the zero Tensor")
	assert.ErrorContains(t, pass(func(t *graph.Tape) { t.Read(nil) }), "the variable is nil")
	optest.Fails(t, func() { new(graph.Var).Value() }, "not made by NewVar")
	optest.Fails(t, func() { graph.NewVar(graph.Tensor{}) }, "the zero Tensor")
}

func TestASlowPassIsNotStarvedByQuickOnes(t *testing.T) {
	v, finished := graph.NewVar(graph.Scalar(0)), make(chan error, 1)
	overtaken := make(chan struct{})
	go func() {
		finished <- pass(func(t *graph.Tape) {
			t.Assign(v, graph.Scalar(int(t.Read(v).Item())+1))
			for range 2 { // it dawdles until a quick pass has committed, if one can
				select {
				case <-overtaken:
				case <-time.After(time.Millisecond):
				}
			}
		})
	}()
	for quick := 1; ; quick++ {
		increment(t, v, 1)
		select {
		case overtaken <- struct{}{}:
		case err := <-finished:
			require.NoError(t, err)
			assert.Equal(t, float64(quick+1), v.Value().Item())
			return
		}
	}
}
