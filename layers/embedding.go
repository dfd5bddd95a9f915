package layers

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Embedding is a table with a vector for each token.
type Embedding struct {
	Weight *graph.Var // [count width]
}

// NewEmbedding returns a table of count vectors, drawn from the standard normal distribution.
func NewEmbedding(count, width int) *Embedding {
	return &Embedding{Weight: generate("NewEmbedding", []int{count, width}, newRandom().NormFloat64)}
}

// Forward looks up integers of any shape, and adds an axis at the end for their vectors.
func (e *Embedding) Forward(t *graph.Tape, tokens graph.Tensor) graph.Tensor {
	return ops.Embedding(tokens, t.Read(e.Weight))
}
