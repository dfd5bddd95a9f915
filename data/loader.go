package data

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/tapir/tapir/graph"
)

// A Loader deals out inputs and their targets in batches. Any goroutine may use it.
type Loader struct {
	x, y      graph.Tensor
	batchSize int
	seed      uint64
	epochs    atomic.Uint64 // how many shuffled ones have begun
}

// NewLoader returns a loader for the samples that lie along the first axes of x and y. It shuffles
// with a random stream of its own, whose seed it takes from the one that [graph.Seed] sets.
// Like an op, it reports a bad argument by panicking with a [*graph.Error].
func NewLoader(x, y graph.Tensor, batchSize int) *Loader {
	if x.Rank() == 0 || y.Rank() == 0 || x.Dim(0) != y.Dim(0) {
		graph.Fail("NewLoader", []graph.Tensor{x, y}, "inputs and targets need first axes of the same size")
	}
	if batchSize < 1 {
		graph.Fail("NewLoader", nil, "the batch size %d is not positive", batchSize)
	}
	return &Loader{x: x.Contiguous(), y: y.Contiguous(), batchSize: min(batchSize, max(x.Dim(0), 1)), seed: graph.NextSeed()}
}

// Len returns the number of batches in an epoch.
func (l *Loader) Len() int { return (l.x.Dim(0) + l.batchSize - 1) / l.batchSize }

// Batches yields every sample once, in a new random order each time that a loop over it begins.
// The last batch is smaller if the batch size does not divide the number of samples.
func (l *Loader) Batches() iter.Seq2[graph.Tensor, graph.Tensor] { return l.batches(true) }

// InOrder is like [Loader.Batches], but does not shuffle.
func (l *Loader) InOrder() iter.Seq2[graph.Tensor, graph.Tensor] { return l.batches(false) }

func (l *Loader) batches(shuffle bool) iter.Seq2[graph.Tensor, graph.Tensor] {
	return func(yield func(x, y graph.Tensor) bool) {
		order := make([]int, l.x.Dim(0))
		for i := range order {
			order[i] = i
		}
		if shuffle {
			random := rand.New(rand.NewPCG(l.seed, l.epochs.Add(1)))
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		for rows := range slices.Chunk(order, l.batchSize) {
			if !yield(l.x.CopyRows(rows), l.y.CopyRows(rows)) {
				return
			}
		}
	}
}
