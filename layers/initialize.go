package layers

import (
	"math"
	"math/rand/v2"

	"github.com/tapir/tapir/graph"
)

// maxWeights is the most elements that a new variable may have.
const maxWeights = min(1<<36, math.MaxInt>>4)

// newWeightAndBias returns a weight of shape [out ...] and a bias of shape [out], drawn evenly
// from ±1/√n, where n is the number of inputs to each output.
func newWeightAndBias(op string, shape ...int) (weight, bias *graph.Var) {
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
	bound := 1 / math.Sqrt(float64(count/shape[0]))
	return uniform(bound, shape...), uniform(bound, shape[0])
}

// uniform draws on the host, so that a seed gives the same model for every device.
func uniform(bound float64, shape ...int) *graph.Var {
	random := rand.New(rand.NewPCG(graph.NextSeed(), 0))
	values := make([]float32, graph.Type{Shape: shape}.Len())
	for i := range values {
		values[i] = float32(bound * (2*random.Float64() - 1))
	}
	return graph.NewVar(graph.New(values, shape...))
}
