package data_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// numbered returns a set whose example i has the input [i -i], in a transposed view, and the target i.
func numbered(n int) data.Dataset {
	x, y := make([]float32, 2*n), make([]int, n)
	for i := range n {
		x[i], x[n+i], y[i] = float32(i), float32(-i), i
	}
	return data.Tensors(ops.Transpose(graph.New(x, 2, n), 0, 1), graph.New(y))
}

func targets(t require.TestingT, batches iter.Seq2[data.Batch, error]) (all []int) {
	for batch, err := range batches {
		require.NoError(t, err)
		all = append(all, graph.Values[int](batch.Y)...)
	}
	return all
}

func firstBatch(batches iter.Seq2[data.Batch, error]) (data.Batch, error) {
	for batch, err := range batches {
		return batch, err
	}
	return data.Batch{}, errors.New("no batch")
}

func TestEpochHasEveryExampleOnce(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		n, batchSize := rapid.IntRange(1, 20).Draw(t, "examples"), rapid.IntMin(1).Draw(t, "batch size")
		loader := data.NewLoader(numbered(n), batchSize, data.Prefetch(rapid.IntMin(0).Draw(t, "prefetch")))
		var seen []int
		for batch, err := range loader.Batches(ctx) {
			require.NoError(t, err)
			require.Len(t, batch.Numbers, min(batchSize, n-len(seen)))
			require.Equal(t, batch.Numbers, graph.Values[int](batch.Y))
			for row, i := range batch.Numbers {
				require.Equal(t, []float64{float64(i), float64(-i)}, []float64{batch.X.At(row, 0), batch.X.At(row, 1)})
			}
			seen = append(seen, batch.Numbers...)
		}
		slices.Sort(seen)
		require.Len(t, slices.Compact(seen), n)
		require.Equal(t, seen, targets(t, loader.InOrder(ctx)))
		require.Equal(t, []int{1, loader.Len()}, []int{loader.Epoch(), loader.Step()})
	})
}

func TestOrder(t *testing.T) {
	epoch := func(l *data.Loader) []int { return targets(t, l.Batches(t.Context())) }
	graph.Seed(3)
	loader := data.NewLoader(numbered(30), 4)
	first := epoch(loader)
	assert.NotEqual(t, first, epoch(loader))
	assert.NotEqual(t, first, epoch(data.NewLoader(numbered(30), 4)))
	graph.Seed(3)
	assert.Equal(t, first, epoch(data.NewLoader(numbered(30), 7)))

	loader = data.NewLoader(numbered(7), 3, data.Unshuffled(), data.DropLast())
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5}, epoch(loader))
	assert.Equal(t, []int{2, 1}, []int{loader.Len(), loader.Epoch()})
	assert.Len(t, targets(t, loader.InOrder(t.Context())), 7)
}

func noise(e data.Example, random *rand.Rand) data.Example {
	e.X = graph.Scalar(random.Int64())
	return e
}

func TestInOrderRefusesRandomTransforms(t *testing.T) {
	_, err := firstBatch(data.NewLoader(numbered(3), 2, data.Transforms(noise), data.Prefetch(1)).InOrder(t.Context()))
	require.ErrorContains(t, err, "a random transform would change the scores")
	fixed := data.NewLoader(data.Map(numbered(3), noise), 2, data.Transforms(data.Relabel(map[int]int{0: 2, 1: 1, 2: 0})))
	assert.Equal(t, []int{2, 1, 0}, targets(t, fixed.InOrder(t.Context())))
}

func TestResumeAtAnyStep(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 12).Draw(t, "examples")
		batchSize, options := rapid.IntRange(1, n).Draw(t, "batch size"), []data.Option{data.Transforms(noise)}
		if rapid.Bool().Draw(t, "drop last") {
			options = append(options, data.DropLast())
		}
		newLoader := func(seed int64, ahead int) *data.Loader {
			graph.Seed(seed)
			return data.NewLoader(numbered(n), batchSize, append(options, data.Prefetch(ahead))...)
		}
		run := func(loader *data.Loader, steps int) (all []string) {
			for loader.Step() < steps {
				for batch, err := range loader.Batches(ctx) {
					require.NoError(t, err)
					if all = append(all, fmt.Sprint(batch)); loader.Step() == steps {
						break
					}
				}
			}
			return all
		}
		unbroken, stopped, resumed := newLoader(1, 0), newLoader(1, 3), newLoader(2, 1)
		steps := 3 * unbroken.Len()
		before := run(stopped, rapid.IntRange(0, steps).Draw(t, "stop"))
		commit, err := resumed.PrepareState(stopped.State())
		require.NoError(t, err)
		require.Zero(t, resumed.Step())
		commit()
		require.Equal(t, run(unbroken, steps), append(before, run(resumed, steps)...))
	})
}

func TestEachExampleAndEpochHasItsOwnChoices(t *testing.T) {
	loader, seen := data.NewLoader(numbered(5), 5, data.Transforms(noise)), map[int]bool{}
	for range 4 {
		batch, err := firstBatch(loader.Batches(t.Context()))
		require.NoError(t, err)
		for _, v := range graph.Values[int](batch.X) {
			seen[v] = true
		}
	}
	assert.Len(t, seen, 20)
}

func TestBadState(t *testing.T) {
	loader := data.NewLoader(numbered(7), 3)
	for _, c := range []struct {
		name    string
		value   graph.Tensor
		message string
	}{
		{"extra", graph.Scalar(1), "extra"},
		{"seed", graph.Scalar(1.0), "seed is not an int64 scalar"},
		{"examples", graph.Scalar(8), "had 8 examples"},
		{"batch_size", graph.Scalar(2), "in batches of 2"},
		{"dealt", graph.Scalar(9), "example 9"},
		{"dealt", graph.Scalar(1), "example 1"},
		{"epoch", graph.Scalar(-1), "epoch -1"},
	} {
		state := loader.State()
		state[c.name] = c.value
		_, err := loader.PrepareState(state)
		assert.ErrorContains(t, err, c.message)
	}
}

// A bubble fails if a goroutine is left in it.
func TestPrefetchIsBoundedAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int64
		set := data.Func(1000, func(i int) (data.Example, error) {
			reads.Add(1)
			return data.Example{X: graph.Scalar(i)}, nil
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		loader := data.NewLoader(set, 10, data.Prefetch(2))
		var errs []error
		for _, err := range loader.Batches(ctx) {
			synctest.Wait()
			assert.EqualValues(t, 30, reads.Load())
			errs = append(errs, err)
			cancel()
		}
		assert.Equal(t, []error{nil, context.Canceled}, errs)
		assert.Equal(t, 1, loader.Step())
	})
}

func TestErrorsComeInTurnAndDoNotMoveTheLoader(t *testing.T) {
	var loader *data.Loader
	loop := func(fail func() error) (last error) {
		loader = data.NewLoader(data.Func(9, func(i int) (e data.Example, err error) {
			if e.X = graph.Scalar(i); i == 4 {
				err = fail()
			}
			return e, err
		}), 2, data.Unshuffled(), data.Prefetch(3))
		for _, err := range loader.Batches(t.Context()) {
			last = err
		}
		return last
	}
	assert.ErrorIs(t, loop(func() error { return fs.ErrClosed }), fs.ErrClosed)
	assert.Equal(t, 2, loader.Step())
	assert.ErrorContains(t, loop(func() error { graph.Fail("Mine", nil, "broken"); return nil }), "example 4: Mine")
	assert.PanicsWithValue(t, "mine", func() { _ = loop(func() error { panic("mine") }) })
	assert.Equal(t, 2, loader.Step())
}

func TestTwoLoopsAtOnce(t *testing.T) {
	loader := data.NewLoader(numbered(9), 2)
	var last error
	for _, last = range loader.Batches(t.Context()) {
		_, err := firstBatch(loader.Batches(t.Context()))
		require.NoError(t, err)
	}
	assert.ErrorContains(t, last, "another loop")
}

func TestPadding(t *testing.T) {
	set := data.Slice([]data.Example{
		{X: graph.New([]float32{1, 2}, 1, 2), Y: graph.New([]int{7})},
		{X: graph.New([]float32{3, 4, 5, 6, 7, 8}, 3, 2), Y: graph.New([]int{8, 9}), Name: "long"},
		{X: graph.New([]float32{}, 0, 2), Y: graph.New([]int{})},
	})
	load := func(options ...data.Option) (data.Batch, error) {
		return firstBatch(data.NewLoader(set, 3, options...).InOrder(t.Context()))
	}
	batch, err := load(data.PadInputs(0, 2), data.PadTargets(-100, 1))
	require.NoError(t, err)
	assert.Equal(t, []int{3, 4, 2}, batch.X.Shape())
	assert.Equal(t, []float32{1, 2, 0, 0, 0, 0, 0, 0, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, graph.Values[float32](batch.X))
	assert.Equal(t, []int{7, -100, 8, 9, -100, -100}, graph.Values[int](batch.Y))
	assert.Equal(t, []int{1, 3, 0}, batch.Lengths)

	_, err = load(data.PadInputs(0, 1))
	assert.ErrorContains(t, err, "long is float32[3 2] with target int64[2], and cannot share a batch with example 0")
	_, err = load(data.PadInputs(0, 1), data.PadTargets(0.5, 1))
	assert.ErrorContains(t, err, "int64 cannot hold the value 0.5")
}

func TestBadArguments(t *testing.T) {
	two, three := graph.New([]int{1, 2}), graph.New([]int{1, 2, 3})
	for message, f := range map[string]func(){
		"first axes of the same size": func() { data.Tensors(two, three) },
		"batch size 0":                func() { data.NewLoader(numbered(2), 0) },
		"is empty":                    func() { data.NewLoader(data.Slice(nil), 1) },
		"leaves nothing":              func() { data.NewLoader(numbered(2), 3, data.DropLast()) },
		"prefetch, -1":                func() { data.NewLoader(numbered(2), 1, data.Prefetch(-1)) },
		"longer than a window":        func() { data.Windows(two, 2, 1) },
		"no example 2":                func() { data.Subset(numbered(2), []int{2}) },
		"fraction 80":                 func() { data.Split(numbered(2), 80, 0) },
		"probability 2":               func() { data.FlipVertical(2) },
		"positive deviations":         func() { data.Normalize([]float32{1}, []float32{0}) },
		"multiple 0":                  func() { data.PadInputs(0, 0) },
	} {
		assert.ErrorContains(t, graph.Try(f), message)
	}
}
