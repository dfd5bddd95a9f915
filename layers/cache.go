package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A Cache holds the keys and values that one attention layer has computed, so that generation
// need not compute them again. It is state like any other: a failed pass leaves it as it was.
// Its size is fixed and its length is a variable, so one plan serves every position.
type Cache struct {
	keys, values *graph.Var   `tapir:"-"` // [batch heads capacity width/heads], zero past the length
	length       *graph.Var   `tapir:"-"`
	slots        graph.Tensor // 0 to capacity-1
}

// newCache takes the type and the width from the weight that projects the input.
func (s *AttentionSettings) newCache(weight *graph.Var, batch, capacity int) *Cache {
	of := weight.Type()
	width := of.Shape[len(of.Shape)-1]
	newAttentionSettings("NewCache", width, s.Heads)
	if batch < 1 || capacity < 1 {
		graph.Fail("NewCache", nil, "the batch size %d and the capacity %d must be positive", batch, capacity)
	}
	countWeights("NewCache", batch, capacity, width)
	empty := ops.Zeros(of.DType, batch, s.Heads, capacity, width/s.Heads)
	return &Cache{graph.NewVar(empty), graph.NewVar(empty), graph.NewVar(graph.Scalar(0)), ops.Arange(graph.Int64, 0, capacity, 1)}
}

// Len returns how many positions the cache holds. A pass adds to it when it succeeds.
func (c *Cache) Len() int { return int(c.length.Value().Item()) }

// Reset empties the cache.
func (c *Cache) Reset() {
	empty := ops.ZerosLike(c.keys.Value())
	c.keys.Set(empty)
	c.values.Set(empty)
	c.length.Set(graph.Scalar(0))
}

// NextPositions returns the numbers of the next n positions, to look up their embeddings.
// It fails if the cache has no room for them.
func (c *Cache) NextPositions(t *graph.Tape, n int) graph.Tensor {
	if used, capacity := c.Len(), c.slots.Len(); n < 0 || n > capacity-used {
		graph.Fail("Cache", nil, "there is no room for %d more positions: %d of %d are taken", n, used, capacity)
	}
	return ops.Add(t.Read(c.length), ops.Slice(t.Watch(c.slots), 0, 0, n))
}

// add stores the keys and values of new positions. It returns all of them, and which each new position may see.
func (c *Cache) add(t *graph.Tape, key, value graph.Tensor) (keys, values, mask graph.Tensor) {
	if keys = t.Read(c.keys); keys.Dim(0) != key.Dim(0) {
		graph.Fail("Cache", nil, "the batch has %d sequences, and the cache %d", key.Dim(0), keys.Dim(0))
	}
	positions := c.NextPositions(t, key.Dim(2))
	keys, values = ops.IndexAdd(keys, 2, positions, key), ops.IndexAdd(t.Read(c.values), 2, positions, value)
	t.Assign(c.keys, keys)
	t.Assign(c.values, values)
	t.Assign(c.length, ops.Add(t.Read(c.length), key.Dim(2)))
	return keys, values, ops.LessEqual(c.slots, ops.Unsqueeze(positions, 1))
}
