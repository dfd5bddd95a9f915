package models

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// GPT predicts each next token from those before it, with causal transformer blocks.
type GPT struct {
	Positions *graph.Var // [length width]
	Tokens    *layers.Embedding
	Blocks    []*layers.TransformerBlock
	Norm      *layers.LayerNorm
	Head      *layers.Linear
}

// NewGPT returns a model of depth blocks, for sequences of at most length tokens.
func NewGPT(vocab, length, width, heads, depth int) *GPT {
	if depth < 1 {
		graph.Fail("NewGPT", nil, "the depth %d is not positive", depth)
	}
	g := &GPT{
		Positions: graph.NewVar(ops.Mul(layers.NewEmbedding(length, width).Weight.Value(), 0.02)),
		Tokens:    layers.NewEmbedding(vocab, width), Norm: layers.NewLayerNorm(width), Head: layers.NewLinear(width, vocab),
	}
	for range depth {
		g.Blocks = append(g.Blocks, layers.NewTransformerBlock(width, heads).WithCausalMask())
	}
	return g
}

// Forward maps tokens, of shape [batch length], to logits of shape [batch length vocab].
func (g *GPT) Forward(t *graph.Tape, tokens graph.Tensor) graph.Tensor {
	positions := t.Read(g.Positions)
	if tokens.Rank() != 2 || tokens.Dim(1) > positions.Dim(0) {
		graph.Fail("GPT", []graph.Tensor{tokens}, "the input must be a batch of sequences of at most %d tokens", positions.Dim(0))
	}
	x := ops.Add(g.Tokens.Forward(t, tokens), ops.Slice(positions, 0, 0, tokens.Dim(1)))
	for _, block := range g.Blocks {
		x = block.Forward(t, x)
	}
	return g.Head.Forward(t, g.Norm.Forward(t, x))
}

// NewCaches returns an empty cache for each block, with room for the model's whole length.
func (g *GPT) NewCaches(batch int) []*layers.Cache {
	caches := make([]*layers.Cache, len(g.Blocks))
	for i, block := range g.Blocks {
		caches[i] = block.NewCache(batch, g.Positions.Type().Shape[0])
	}
	return caches
}

// Extend is Forward for tokens that follow those in the caches.
func (g *GPT) Extend(t *graph.Tape, tokens graph.Tensor, caches []*layers.Cache) graph.Tensor {
	x := ops.Add(g.Tokens.Forward(t, tokens), ops.Embedding(caches[0].NextPositions(t, tokens.Dim(-1)), t.Read(g.Positions)))
	for i, block := range g.Blocks {
		x = block.Extend(t, x, caches[i])
	}
	return g.Head.Forward(t, g.Norm.Forward(t, x))
}

// CharLSTM predicts each next token from those before it, with an LSTM.
type CharLSTM struct {
	Tokens *layers.Embedding
	LSTM   *layers.Recurrent
	Head   *layers.Linear
}

// NewCharLSTM returns a model whose embeddings have this width.
func NewCharLSTM(vocab, width, hidden int) *CharLSTM {
	return &CharLSTM{layers.NewEmbedding(vocab, width), layers.NewLSTM(width, hidden), layers.NewLinear(hidden, vocab)}
}

// Forward maps tokens, of shape [batch length], to logits of shape [batch length vocab].
func (c *CharLSTM) Forward(t *graph.Tape, tokens graph.Tensor) graph.Tensor {
	x, _ := c.LSTM.Run(t, c.Tokens.Forward(t, tokens), layers.State{}, nil)
	return c.Head.Forward(t, x)
}

// TokenLoss is [ops.CrossEntropy] for logits of shape [batch length vocab] and targets of shape [batch length].
func TokenLoss(logits, targets graph.Tensor, options ...ops.Option) graph.Tensor {
	return ops.CrossEntropy(ops.Reshape(logits, -1, logits.Dim(-1)), ops.Reshape(targets, -1), options...)
}
