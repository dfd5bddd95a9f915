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

// appendShrinking is like appendDecay, for a decay that leaves the gradient alone.
func (s *settings) appendShrinking(scalars []float64, rate float64) []float64 {
	if s.decay == 0 {
		return scalars
	}
	return append(scalars, 1-rate*s.decay)
}

// shrunk returns a parameter, given what appendShrinking appended.
func shrunk(p graph.Tensor, factor []graph.Tensor) graph.Tensor {
	if len(factor) == 0 {
		return p
	}
	return ops.Mul(factor[0], p)
}

// lerp returns the point that is a share of the way from a to b.
func lerp[S ops.Operand](a, b graph.Tensor, share S) graph.Tensor {
	return ops.Add(a, ops.Mul(share, ops.Sub(b, a)))
}
