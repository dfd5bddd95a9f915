package layers

import (
	"math"
	"math/rand/v2"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
)

// maxWeights is the most elements that a new variable may have.
const maxWeights = min(1<<36, math.MaxInt>>4)

// countWeights returns the number of elements in a new variable, or fails op if it cannot have this shape.
func countWeights(op string, shape ...int) int {
	count := 1
	for _, size := range shape {
		if size < 1 {
			graph.Fail(op, nil, "the weight's shape %v has a size that is not positive", shape)
		}
		if size > maxWeights/count {
			graph.Fail(op, nil, "the weight's shape %v has too many elements", shape)
		}
		count *= size
	}
	return count
}

// newWeightAndBias returns a weight of this shape and a bias of shape [out], drawn evenly from
// ±1/√n, where n is the number of elements in a row of the weight.
func newWeightAndBias(op string, out int, shape ...int) (weight, bias *graph.Var) {
	bound := 1 / math.Sqrt(float64(countWeights(op, shape...)/shape[0]))
	return uniform(op, bound, shape...), uniform(op, bound, out)
}

func uniform(op string, bound float64, shape ...int) *graph.Var {
	random := newRandom()
	return generate(op, shape, func() float64 { return bound * (2*random.Float64() - 1) })
}

func filled(op string, value float64, shape ...int) *graph.Var {
	return generate(op, shape, func() float64 { return value })
}

// newRandom draws on the host, so that a seed gives the same model for every device.
func newRandom() *rand.Rand { return rand.New(rand.NewPCG(graph.NextSeed(), 0)) }

func generate(op string, shape []int, next func() float64) *graph.Var {
	values, err := align.Make[float32](countWeights(op, shape...))
	if err != nil {
		graph.Fail(op, nil, "a weight of shape %v is too large: %w", shape, err)
	}
	for i := range values {
		values[i] = float32(next())
	}
	return graph.NewVar(graph.New(values, shape...))
}
