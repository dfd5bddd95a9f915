package layers

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// MultiHeadAttention is PyTorch's MultiheadAttention, with the batch first.
type MultiHeadAttention struct {
	InProjWeight *graph.Var // [3*width width]: the projections of queries, keys and values
	InProjBias   *graph.Var // [3*width], or nil for none
	OutProj      *Linear
	AttentionSettings

	InProjAdapter *Adapter `tapir:"in_proj"` // nil until [Adapt]
}

// AttentionSettings say how a layer attends.
type AttentionSettings struct {
	Heads   int
	Causal  bool    // whether a position sees only itself and those before it
	Dropout float64 // the probability that an attention weight is dropped in training
}

// NewMultiHeadAttention returns attention whose heads share out the width equally.
func NewMultiHeadAttention(width, heads int) *MultiHeadAttention {
	const op = "NewMultiHeadAttention"
	a := &MultiHeadAttention{AttentionSettings: newAttentionSettings(op, width, heads), OutProj: NewLinear(width, width)}
	a.InProjWeight = uniform(op, math.Sqrt(6/float64(width+3*width)), 3*width, width) // Glorot's
	a.InProjBias, a.OutProj.Bias = filled(op, 0, 3*width), filled(op, 0, width)
	return a
}

func newAttentionSettings(op string, width, heads int) AttentionSettings {
	if heads < 1 || width%heads != 0 {
		graph.Fail(op, nil, "width %d does not make %d heads", width, heads)
	}
	return AttentionSettings{Heads: heads}
}

// WithCausalMask lets a position see only itself and those before it, and returns a.
func (a *MultiHeadAttention) WithCausalMask() *MultiHeadAttention {
	a.Causal = true
	return a
}

// Forward lets x, of shape [batch length width], attend to itself.
func (a *MultiHeadAttention) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return a.Extend(t, x, nil)
}

// Extend is Forward for positions that follow those in a cache, which they attend to and join.
// The layer must be causal, unless the cache is nil.
func (a *MultiHeadAttention) Extend(t *graph.Tape, x graph.Tensor, cache *Cache) graph.Tensor {
	projected := a.InProjAdapter.Add(t, x, ops.Linear(x, t.Read(a.InProjWeight), readOptional(t, a.InProjBias)))
	return a.OutProj.Forward(t, a.attendToSelf(t, projected, graph.Tensor{}, cache))
}

// NewCache returns an empty cache with room for capacity positions of batch sequences.
func (a *MultiHeadAttention) NewCache(batch, capacity int) *Cache {
	return a.newCache(a.InProjWeight, batch, capacity)
}

// Attend lets a query, of shape [batch m width], attend to a key and a value, of shape
// [batch n width]. The mask is that of [ops.Mask], for shape [batch heads m n], or the zero Tensor.
func (a *MultiHeadAttention) Attend(t *graph.Tape, query, key, value, mask graph.Tensor) graph.Tensor {
	thirds := func(v *graph.Var) []graph.Tensor { return ops.Chunk(t.Read(v), 0, 3) }
	weights, biases := thirds(a.InProjWeight), make([]graph.Tensor, 3)
	if a.InProjBias != nil {
		biases = thirds(a.InProjBias)
	}
	heads := [...]graph.Tensor{query, key, value}
	for i, x := range heads {
		projected := ops.Linear(x, weights[i], biases[i])
		if adapter := a.InProjAdapter; adapter != nil {
			projected = adapter.addRows(t, x, projected, thirds(adapter.B)[i])
		}
		heads[i] = ops.Squeeze(a.splitHeads(projected, 1), 0)
	}
	return a.OutProj.Forward(t, a.attend(t, heads[0], heads[1], heads[2], mask, a.Causal))
}

// splitHeads turns shape [batch length parts*width] into [parts batch heads length width/heads].
func (s *AttentionSettings) splitHeads(x graph.Tensor, parts int) graph.Tensor {
	if x.Rank() != 3 {
		graph.Fail("Attention", nil, "the input must have shape [batch length width], but its rank is %d", x.Rank())
	}
	newAttentionSettings("Attention", x.Dim(2)/parts, s.Heads)
	return ops.Permute(ops.Reshape(x, x.Dim(0), x.Dim(1), parts, s.Heads, x.Dim(2)/parts/s.Heads), 2, 0, 3, 1, 4)
}

// attendToSelf takes queries, keys and values side by side. With a cache, it makes its own mask.
func (s *AttentionSettings) attendToSelf(t *graph.Tape, projected, mask graph.Tensor, cache *Cache) graph.Tensor {
	parts := ops.Unbind(s.splitHeads(projected, 3), 0)
	query, key, value := parts[0], parts[1], parts[2]
	if cache != nil {
		if !s.Causal {
			graph.Fail("Extend", nil, "only causal attention can use a cache")
		}
		key, value, mask = cache.add(t, key, value)
	}
	return s.attend(t, query, key, value, mask, s.Causal && cache == nil)
}

// attend takes heads apart, and returns them side by side.
func (s *AttentionSettings) attend(t *graph.Tape, query, key, value, mask graph.Tensor, causal bool) graph.Tensor {
	options := append(make([]ops.Option, 0, 3), ops.Mask(mask), ops.AttentionDropout(t, s.Dropout))
	if causal {
		options = append(options, ops.Causal())
	}
	return ops.Flatten(ops.Transpose(ops.Attention(query, key, value, options...), 1, 2), 2)
}
