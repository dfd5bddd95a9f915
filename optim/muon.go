package optim

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// NewMuon returns Muon, which moves each matrix along its Nesterov momentum made nearly
// orthogonal. It works in at least float32, where PyTorch's rounds to bfloat16. A convolution's
// weight counts as a matrix with a row for each output; give vectors, embeddings and the last
// layer to another optimizer, through [NewGroups].
//
// Its options are [Momentum] (0.95, and below 1), [Epsilon] (1e-7) and [WeightDecay] (0.1).
func NewMuon(params []*graph.Var, lr float64, options ...Option) *Optimizer {
	s := &settings{momentum: 0.95, epsilon: 1e-7, decay: 0.1}
	s.configure("Muon", options, "Momentum", "Epsilon", "WeightDecay")
	s.require(s.momentum < 1, "option Momentum is out of range")
	scalars := func(dst []float64, now pace, _ int) []float64 {
		return s.appendShrinking(append(dst, now.rate, now.momentum, 1-now.momentum, s.epsilon), now.rate)
	}
	return newOptimizer(params, lr, rule{op: muonOp, states: []string{"momentum_buffer"}, momentum: s.momentum, scalars: scalars}, s)
}

var muonOp = graph.Register(graph.OpDef{
	Name: "Muon",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		grad, p, mean, rate, momentum, share, epsilon := in[0], in[1], in[2], in[3], in[4], in[5], in[6]
		if p.Rank() < 2 {
			graph.Fail("Muon", nil, "a parameter of shape %v is no matrix: give it to another optimizer, through NewGroups", p.Shape())
		}
		mean = lerp(mean, grad, share)
		matrix := ops.Flatten(lerp(grad, mean, momentum), 1)
		gain := math.Sqrt(max(1, float64(matrix.Dim(0))/float64(max(matrix.Dim(1), 1))))
		direction := ops.Reshape(orthogonalized(matrix, epsilon), p.Shape()...)
		return []graph.Tensor{ops.Sub(shrunk(p, in[7:]), ops.Mul(ops.Mul(rate, gain), direction)), mean}
	},
})

// orthogonalized brings the singular values of x near 1, by Newton-Schulz iterations.
func orthogonalized(x, epsilon graph.Tensor) graph.Tensor {
	if x.Dim(0) > x.Dim(1) {
		return ops.Transpose(orthogonalized(ops.Transpose(x, 0, 1), epsilon), 0, 1)
	}
	const iterations, a, b, c = 5, 3.4445, -4.7750, 2.0315
	x = ops.Div(x, ops.Maximum(ops.Norm(x, 2), epsilon))
	for range iterations {
		gram := ops.MatMul(x, ops.Transpose(x, 0, 1))
		x = ops.Gemm(1, ops.Gemm(c, gram, gram, b, gram), x, a, x)
	}
	return x
}
