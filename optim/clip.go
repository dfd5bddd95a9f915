package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// clipping has the limits on gradients. Each is 0 if there is none.
type clipping struct{ norm, value float64 }

// ClipNorm scales the gradients down before an update, if need be, so that their Euclidean norm,
// taken all together, is at most limit. It comes after [ClipValue].
func ClipNorm(limit float64) Option {
	return Option{"ClipNorm", positive(limit), func(s *settings) { s.clipping.norm = limit }}
}

// ClipValue clamps each element of the gradients to [-limit, limit] before an update.
func ClipValue(limit float64) Option {
	return Option{"ClipValue", positive(limit), func(s *settings) { s.clipping.value = limit }}
}

func (c clipping) clamped(grad graph.Tensor) graph.Tensor {
	if c.value == 0 {
		return grad
	}
	return ops.Clamp(grad, -c.value, c.value)
}

// clip replaces o.grads by the clipped gradients.
func (o *Optimizer) clip() {
	o.mapGradients(o.clipping.clamped)
	if limit := o.clipping.norm; limit != 0 {
		o.operands = append(o.operands[:0], graph.Scalar(limit))
		for _, grad := range o.grads {
			if grad.Defined() {
				o.operands = append(o.operands, grad)
			}
		}
		scale := clipScaleOp.Apply(nil, o.operands...).To(nil) // which draws no gradient to its device
		o.mapGradients(func(grad graph.Tensor) graph.Tensor { return ops.Mul(grad, ops.Cast(scale, grad.DType())) })
	}
}

func (o *Optimizer) mapGradients(f func(graph.Tensor) graph.Tensor) {
	for i, grad := range o.grads {
		if grad.Defined() {
			o.grads[i] = f(grad)
		}
	}
}

// clipScaleOp takes a limit and gradients, and returns what brings their norm within the limit.
var clipScaleOp = graph.Register(graph.OpDef{
	Name:     "ClipNorm",
	Implicit: true,
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		squares := graph.Scalar(0.0)
		for _, grad := range in[1:] {
			squares = ops.Add(squares, ops.Cast(ops.Sum(ops.Square(widened(grad))), graph.Float64))
		}
		requireOp.Apply([]int{theNorm}, ops.Less(squares, math.Inf(1)))
		return []graph.Tensor{ops.Minimum(ops.Div(in[0], ops.Add(ops.Sqrt(squares), 1e-6)), 1)}
	},
})
