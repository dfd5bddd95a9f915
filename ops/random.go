package ops

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var randOp *graph.Op

// Rand returns floats drawn evenly from [0, 1). With a nil tape it draws at once, from the
// stream that [graph.Seed] sets.
func Rand(t *graph.Tape, d graph.DType, shape ...int) graph.Tensor {
	return uniform(randomKey(t), d, shape)
}

func randomKey(t *graph.Tape) graph.Tensor {
	if t == nil {
		return graph.Scalar(graph.NextSeed())
	}
	return t.RandomKey()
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
