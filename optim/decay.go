package optim

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// appendDecay appends the weight decay, a rule's last scalar, if there is any.
func (s *settings) appendDecay(scalars []float64) []float64 {
	if s.decay == 0 {
		return scalars
	}
	return append(scalars, s.decay)
}

// decayed returns a parameter's gradient, given what appendDecay appended.
func decayed(grad, p graph.Tensor, decay []graph.Tensor) graph.Tensor {
	if len(decay) == 0 {
		return grad
	}
	return ops.Add(grad, ops.Mul(decay[0], p))
}
