package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewRMSprop returns RMSprop. Its options are [Alpha] (0.99), [Epsilon] (1e-8, added outside the
// root), [Centered], [Momentum] (0) and [WeightDecay] (0).
func NewRMSprop(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := &settings{beta2: 0.99, epsilon: 1e-8}
	s.configure("RMSprop", options, "Alpha", "Epsilon", "Centered", "Momentum", "WeightDecay")
	r := rule{op: rmspropOp, attr: []int{0, 0}, states: []string{"square_avg"}, momentum: s.momentum}
	if s.centered {
		r.attr[0], r.states = 1, append(r.states, "grad_avg")
	}
	if s.momentum != 0 {
		r.attr[1], r.states = 1, append(r.states, "momentum_buffer")
	}
	r.scalars = func(dst []float64, now pace, _ int) []float64 {
		return s.appendDecay(append(dst, now.rate, s.epsilon, s.beta2, 1-s.beta2, now.momentum))
	}
	return newOptimizer(params, lr, r, s)
}

// Alpha sets how slowly RMSprop's averages move. It is in [0, 1).
func Alpha(a float64) Option { return Option{"Alpha", fraction(a), func(s *settings) { s.beta2 = a }} }

// Centered makes RMSprop divide by the gradient's standard deviation, and not its root mean square.
func Centered() Option { return Option{"Centered", true, func(s *settings) { s.centered = true }} }

// rmspropOp's attributes are 1 or 0: whether it is centered, and whether it has momentum.
var rmspropOp = graph.Register(graph.OpDef{
	Name: "RMSprop",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
		p, state, scalars := in[1], in[2:3+attr[0]+attr[1]], in[3+attr[0]+attr[1]:]
		rate, epsilon, alpha, share, momentum := scalars[0], scalars[1], scalars[2], scalars[3], scalars[4]
		grad := decayed(in[0], p, scalars[5:])
		spread := finiteSquares(ops.Add(ops.Mul(alpha, state[0]), ops.Mul(ops.Mul(share, grad), grad)))
		next := []graph.Tensor{spread}
		if attr[0] == 1 {
			mean := lerp(state[1], grad, share)
			// Rounding can make the variance of a steady gradient negative.
			next, spread = append(next, mean), ops.Maximum(ops.Sub(spread, ops.Square(mean)), 0)
		}
		direction := ops.Div(grad, ops.Add(ops.Sqrt(spread), epsilon))
		if attr[1] == 1 {
			direction = ops.Add(ops.Mul(momentum, state[len(state)-1]), direction)
			next = append(next, direction)
		}
		return append([]graph.Tensor{ops.Sub(p, ops.Mul(rate, direction))}, next...)
	},
})
