package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewAdagrad returns Adagrad. Its options are [Epsilon] (1e-10) and [WeightDecay] (0).
func NewAdagrad(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := &settings{epsilon: 1e-10}
	s.configure("Adagrad", options, "Epsilon", "WeightDecay")
	scalars := func(dst []float64, now pace, _ int) []float64 { return s.appendDecay(append(dst, now.rate, s.epsilon)) }
	return newOptimizer(params, lr, rule{op: adagradOp, states: []string{"sum"}, scalars: scalars}, s)
}

var adagradOp = graph.Register(graph.OpDef{
	Name: "Adagrad",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		p, sum, rate, epsilon := in[1], in[2], in[3], in[4]
		grad := decayed(in[0], p, in[5:])
		sum = finiteSquares(ops.Add(sum, ops.Square(grad)))
		return []graph.Tensor{ops.Sub(p, ops.Div(ops.Mul(rate, grad), ops.Add(ops.Sqrt(sum), epsilon))), sum}
	},
})
