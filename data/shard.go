package data

import (
	"context"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

type sharding struct {
	rank, ranks int
	dealt       func(graph.Shard)
}

// Shard makes the loader load and yield only one rank's part of each batch, which may have no examples.
// One that pads loads the rest too, to pad as much as it would for the whole batch.
// Its batch size and position remain those of whole batches. [Loader.Batches] calls dealt with each
// part before it yields it. Package distributed calls Shard, outside any loop over the batches.
func (l *Loader) Shard(rank, ranks int, dealt func(graph.Shard)) {
	if rank < 0 || rank >= ranks {
		graph.Fail("Shard", nil, "there is no rank %d among %d", rank, ranks)
	}
	l.sharding = &sharding{rank, ranks, dealt}
}

// loadShard makes this rank's part of the batch of the examples with these numbers.
func (l *Loader) loadShard(ctx context.Context, numbers []int, choose choices) (Batch, error) {
	if l.sharding == nil {
		return l.load(ctx, numbers, choose)
	}
	shard := graph.ShardOf(len(numbers), l.sharding.rank, l.sharding.ranks)
	first, loaded := 0, numbers[shard.First:][:shard.Count]
	switch {
	case l.padX.multiple > 0 || l.padY.multiple > 0:
		first, loaded = shard.First, numbers
	case shard.Count == 0:
		loaded = numbers[:1] // for its types
	}
	b, err := l.load(ctx, loaded, choose)
	if err == nil && len(loaded) > shard.Count {
		b = b.part(first, first+shard.Count)
	}
	b.shard = shard
	return b, err
}

// part returns the batch of examples [from, to) of b.
func (b Batch) part(from, to int) Batch {
	part := Batch{X: ops.Slice(b.X, 0, from, to), Numbers: b.Numbers[from:to]}
	if b.Y.Defined() {
		part.Y = ops.Slice(b.Y, 0, from, to)
	}
	if b.Lengths != nil {
		part.Lengths = b.Lengths[from:to]
	}
	return part
}
