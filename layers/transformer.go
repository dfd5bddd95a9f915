package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A TransformerBlock is self-attention followed by a two-layer network. Each has a layer norm
// before it and a skip connection round it, as in GPT-2.
type TransformerBlock struct {
	Norm1, Norm2 *LayerNorm
	QKV, Out     *Linear // before and after attention
	MLP          Layer
	AttentionSettings
}

// NewTransformerBlock returns a block whose network is four times as wide inside, with GELU.
func NewTransformerBlock(width, heads int) *TransformerBlock {
	return &TransformerBlock{
		AttentionSettings: newAttentionSettings("NewTransformerBlock", width, heads),
		Norm1:             NewLayerNorm(width), Norm2: NewLayerNorm(width),
		QKV: NewLinear(width, 3*width), Out: NewLinear(width, width),
		MLP: NewSequential(NewLinear(width, 4*width), NewGELU(), NewLinear(4*width, width)),
	}
}

// WithCausalMask lets a position see only itself and those before it, and returns b.
func (b *TransformerBlock) WithCausalMask() *TransformerBlock {
	b.Causal = true
	return b
}

// Forward maps x, of shape [batch length width], to the same shape.
func (b *TransformerBlock) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return b.Extend(t, x, nil)
}

// ForwardMasked is Forward with the mask of [ops.Mask], for shape [batch heads length length].
func (b *TransformerBlock) ForwardMasked(t *graph.Tape, x, mask graph.Tensor) graph.Tensor {
	return b.apply(t, x, mask, nil)
}

// Extend is Forward for positions that follow those in a cache, as in [MultiHeadAttention.Extend].
func (b *TransformerBlock) Extend(t *graph.Tape, x graph.Tensor, cache *Cache) graph.Tensor {
	return b.apply(t, x, graph.Tensor{}, cache)
}

// NewCache returns an empty cache with room for capacity positions of batch sequences.
func (b *TransformerBlock) NewCache(batch, capacity int) *Cache {
	return b.newCache(b.QKV.Weight, batch, capacity)
}

func (b *TransformerBlock) apply(t *graph.Tape, x, mask graph.Tensor, cache *Cache) graph.Tensor {
	x = ops.Add(x, b.Out.Forward(t, b.attendToSelf(t, b.QKV.Forward(t, b.Norm1.Forward(t, x)), mask, cache)))
	return ops.Add(x, b.MLP.Forward(t, b.Norm2.Forward(t, x)))
}
