package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewSGD returns stochastic gradient descent. Its options are [Momentum], [Nesterov], [WeightDecay] and [InPlace].
func NewSGD(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := new(settings)
	s.configure("SGD", options, "Momentum", "Nesterov", "WeightDecay", "InPlace")
	s.require(!s.nesterov || s.momentum != 0, "option Nesterov needs a Momentum")
	r := rule{op: sgdOp, attr: []int{plainSGD}, momentum: s.momentum}
	r.scalars = func(dst []float64, now pace, _ int) []float64 {
		dst = append(dst, now.rate)
		if s.momentum != 0 {
			dst = append(dst, now.momentum)
		}
		return s.appendDecay(dst)
	}
	if s.momentum != 0 {
		r.attr[0], r.states = momentumSGD, []string{"momentum_buffer"}
	}
	if s.nesterov {
		r.attr[0] = nesterovSGD
	}
	return newOptimizer(params, lr, r, s)
}

const (
	plainSGD = iota
	momentumSGD
	nesterovSGD
)

var sgdOp = graph.Register(graph.OpDef{
	Name: "SGD",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
		if attr[0] == plainSGD {
			p, rate := in[1], in[2]
			return []graph.Tensor{ops.Sub(p, ops.Mul(rate, decayed(in[0], p, in[3:])))}
		}
		p, velocity, rate, momentum := in[1], in[2], in[3], in[4]
		grad := decayed(in[0], p, in[5:])
		velocity = ops.Add(ops.Mul(momentum, velocity), grad)
		direction := velocity
		if attr[0] == nesterovSGD {
			direction = ops.Add(grad, ops.Mul(momentum, velocity))
		}
		return []graph.Tensor{ops.Sub(p, ops.Mul(rate, direction)), velocity}
	},
})
