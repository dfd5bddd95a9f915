package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewLion returns Lion, which moves each element by the learning rate, against the sign of a blend
// of its gradient and their average. Its options are [Betas] (0.9 for the blend, 0.99 for the
// average) and [WeightDecay] (0).
func NewLion(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := &settings{momentum: 0.9, beta2: 0.99}
	s.configure("Lion", options, "Betas", "WeightDecay")
	scalars := func(dst []float64, now pace, _ int) []float64 {
		return s.appendShrinking(append(dst, now.rate, 1-now.momentum, 1-s.beta2), now.rate)
	}
	return newOptimizer(params, lr, rule{op: lionOp, states: []string{"exp_avg"}, momentum: s.momentum, scalars: scalars}, s)
}

var lionOp = graph.Register(graph.OpDef{
	Name: "Lion",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		grad, p, mean, rate, share1, share2 := in[0], in[1], in[2], in[3], in[4], in[5]
		return []graph.Tensor{ops.Sub(shrunk(p, in[6:]), ops.Mul(rate, ops.Sign(lerp(mean, grad, share1)))), lerp(mean, grad, share2)}
	},
})
