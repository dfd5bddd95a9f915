package ops

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var randOp *graph.Op

// Rand returns floats drawn evenly from [0, 1). With a nil tape it draws at once, from the
// stream that [graph.Seed] sets.
func Rand(t *graph.Tape, d graph.DType, shape ...int) graph.Tensor {
	return uniform(keyFor(t, shape), d, shape)
}

func randomKey(t *graph.Tape) graph.Tensor {
	if t == nil {
		return graph.Scalar(graph.NextSeed())
	}
	return t.RandomKey()
}

// keyFor returns the key for a draw of this shape, which in a team is a part of one for the whole batch.
func keyFor(t *graph.Tape, shape []int) graph.Tensor {
	if t.Team() == nil {
		return randomKey(t)
	}
	return t.RandomKeyFor(graph.Tensor{}, shape)
}

// keyOver is like keyFor, for a draw that goes with x. All ranks draw alike for an x that they share.
func keyOver(t *graph.Tape, x graph.Tensor, shape func(x graph.Tensor) []int) graph.Tensor {
	if t.Team() == nil {
		return randomKey(t)
	}
	return t.RandomKeyFor(x, shape(x))
}

func uniform(key graph.Tensor, d graph.DType, shape []int) graph.Tensor {
	return randOp.Apply(append(append(make([]int, 0, 8), int(d)), shape...), key)
}

func init() {
	randOp = primitive("Rand", backends.Random, func(attr []int, in []graph.Type) (graph.Type, error) {
		t, _ := typeInAttr(attr, in)
		return t, domain(floats).check(t)
	}, nil)
}
