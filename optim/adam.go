package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewAdam returns Adam. Its options are [Betas], [Epsilon] and [WeightDecay].
func NewAdam(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := settings{beta1: 0.9, beta2: 0.999, epsilon: 1e-8}
	err := s.configure("Adam", options, "Betas", "Epsilon", "WeightDecay")
	return newOptimizer(params, lr, rule{op: adamOp, states: 2, scalars: s.adamScalars}, err)
}

// adamScalars folds both bias corrections into the rate and epsilon.
func (s *settings) adamScalars(dst []float64, rate float64, step int) []float64 {
	bias1, bias2 := 1-math.Pow(s.beta1, float64(step)), math.Sqrt(1-math.Pow(s.beta2, float64(step)))
	return s.appendDecay(append(dst, rate*bias2/bias1, s.epsilon*bias2, 1-s.beta1, 1-s.beta2, s.beta2))
}

var adamOp = graph.Register(graph.OpDef{
	Name: "Adam",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		p, mean, square, rate, epsilon, share1, share2, beta2 := in[1], in[2], in[3], in[4], in[5], in[6], in[7], in[8]
		grad := decayed(in[0], p, in[9:])
		mean = ops.Add(mean, ops.Mul(share1, ops.Sub(grad, mean)))
		square = ops.Add(ops.Mul(beta2, square), ops.Mul(ops.Mul(share2, grad), grad))
		return []graph.Tensor{ops.Sub(p, ops.Div(ops.Mul(rate, mean), ops.Add(ops.Sqrt(square), epsilon))), mean, square}
	},
})
