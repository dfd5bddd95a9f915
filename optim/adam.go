package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewAdam returns Adam. Its options are [Betas] (0.9 and 0.999), [Epsilon] (1e-8) and [WeightDecay] (0).
func NewAdam(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	return newAdam("Adam", params, lr, adamOp, options)
}

// NewAdamW returns Adam with a [WeightDecay], 0.01 by default, that shrinks the parameters and
// leaves the gradients alone.
func NewAdamW(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	return newAdam("AdamW", params, lr, adamWOp, append([]Option{WeightDecay(0.01)}, options...))
}

func newAdam(name string, params []*graph.Var, lr float64, op *graph.Op, options []Option) *Optimizer {
	s := &settings{momentum: 0.9, beta2: 0.999, epsilon: 1e-8}
	s.configure(name, options, "Betas", "Epsilon", "WeightDecay")
	// Both bias corrections are folded into the rate and epsilon.
	scalars := func(dst []float64, now pace, step int) []float64 {
		bias1, bias2 := 1-math.Pow(now.momentum, float64(step)), math.Sqrt(1-math.Pow(s.beta2, float64(step)))
		dst = append(dst, now.rate*bias2/bias1, s.epsilon*bias2, 1-now.momentum, 1-s.beta2, s.beta2)
		if op == adamWOp {
			return s.appendShrinking(dst, now.rate)
		}
		return s.appendDecay(dst)
	}
	return newOptimizer(params, lr, rule{op: op, states: []string{"exp_avg", "exp_avg_sq"}, momentum: s.momentum, scalars: scalars}, s)
}

var (
	adamOp = graph.Register(graph.OpDef{
		Name:   "Adam",
		Expand: func(_ []int, in []graph.Tensor) []graph.Tensor { return adam(decayed(in[0], in[1], in[9:]), in[1], in) },
	})
	adamWOp = graph.Register(graph.OpDef{
		Name:   "AdamW",
		Expand: func(_ []int, in []graph.Tensor) []graph.Tensor { return adam(in[0], shrunk(in[1], in[9:]), in) },
	})
)

// adam takes the gradient and the parameter after any decay, and the op's operands.
func adam(grad, p graph.Tensor, in []graph.Tensor) []graph.Tensor {
	mean, square, rate, epsilon, share1, share2, beta2 := in[2], in[3], in[4], in[5], in[6], in[7], in[8]
	mean = lerp(mean, grad, share1)
	square = finiteSquares(ops.Add(ops.Mul(beta2, square), ops.Mul(ops.Mul(share2, grad), grad)))
	return []graph.Tensor{ops.Sub(p, ops.Div(ops.Mul(rate, mean), ops.Add(ops.Sqrt(square), epsilon))), mean, square}
}
