package ops

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var randOp, dropoutOp *graph.Op

// Rand returns floats drawn evenly from [0, 1). With a nil tape it draws at once, from the
// stream that [graph.Seed] sets.
func Rand(t *graph.Tape, d graph.DType, shape ...int) graph.Tensor {
	return uniform(randomKey(t), d, shape)
}

// Dropout zeroes each element of x with probability p, and divides the rest by 1-p.
// Unless t is a training tape, it returns x.
func Dropout(t *graph.Tape, x graph.Tensor, p float64) graph.Tensor {
	if !(0 <= p && p <= 1) {
		graph.Fail("Dropout", []graph.Tensor{x}, "the probability %v is not between 0 and 1", p)
	}
	if !t.Training() || p == 0 {
		return x
	}
	scale := 0.0
	if p < 1 {
		scale = 1 / (1 - p)
	}
	return dropoutOp.Apply(nil, x, t.RandomKey(), graph.Scalar(float32(p)), number(scale, x))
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
	dropoutOp = composite("Dropout", func(_ []int, in []graph.Tensor) graph.Tensor {
		x, key, p, scale := in[0], in[1], in[2], in[3]
		domain(floats).require(x)
		return Mul(x, Where(Less(uniform(key, p.DType(), x.Shape()), p), 0, scale))
	}, nil)
}
