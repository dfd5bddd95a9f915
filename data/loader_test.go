package data_test

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// numbered returns a loader whose sample i has the input [i -i], in a transposed view, and the target i.
func numbered(samples, batchSize int) *data.Loader {
	x, y := make([]float32, 2*samples), make([]int, samples)
	for i := range samples {
		x[i], x[samples+i], y[i] = float32(i), float32(-i), i
	}
	return data.NewLoader(ops.Transpose(graph.New(x, 2, samples), 0, 1), graph.New(y), batchSize)
}

func targets(batches iter.Seq2[graph.Tensor, graph.Tensor]) (all []int) {
	for _, y := range batches {
		all = append(all, graph.Values[int](y)...)
	}
	return all
}

func TestEpochHasEverySampleOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples, batchSize := rapid.IntRange(0, 20).Draw(t, "samples"), rapid.IntMin(1).Draw(t, "batch size")
		loader := numbered(samples, batchSize)
		var seen []int
		batches := 0
		for x, y := range loader.Batches() {
			require.Equal(t, min(batchSize, samples-len(seen)), y.Len())
			for row, i := range graph.Values[int](y) {
				require.Equal(t, []float64{float64(i), float64(-i)}, []float64{x.At(row, 0), x.At(row, 1)})
				seen = append(seen, i)
			}
			batches++
		}
		require.Equal(t, batches, loader.Len())
		slices.Sort(seen)
		require.Len(t, slices.Compact(seen), samples)
		require.Equal(t, seen, targets(loader.InOrder()))
	})
}

func TestOrderDependsOnSeedAndEpochOnly(t *testing.T) {
	graph.Seed(3)
	batches := numbered(30, 4).Batches()
	first, second := targets(batches), targets(batches)
	assert.NotEqual(t, first, second)

	graph.Seed(3)
	again, other := numbered(30, 4), numbered(30, 4)
	assert.NotEqual(t, first, targets(other.Batches()))
	for range again.Batches() {
		break
	}
	targets(again.InOrder())
	assert.Equal(t, second, targets(again.Batches()))
}

func TestBadLoaders(t *testing.T) {
	two, three := graph.New([]int{1, 2}), graph.New([]int{1, 2, 3})
	assert.ErrorContains(t, graph.Try(func() { data.NewLoader(two, three, 1) }), "first axes of the same size")
	assert.ErrorContains(t, graph.Try(func() { data.NewLoader(two, graph.Scalar(1), 1) }), "first axes of the same size")
	assert.ErrorContains(t, graph.Try(func() { data.NewLoader(two, two, 0) }), "batch size 0")
}
