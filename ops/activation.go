package ops

import (
	"math"

	"github.com/tapir/tapir/graph"
)

var reluOp, sigmoidOp, softplusOp, geluOp *graph.Op

// ReLU returns x where it is positive, and 0 elsewhere. Its slope at zero is 0.
func ReLU(x graph.Tensor) graph.Tensor { return reluOp.Apply(nil, x) }

// Sigmoid returns 1 / (1 + Exp(-x)).
func Sigmoid(x graph.Tensor) graph.Tensor { return sigmoidOp.Apply(nil, asFloat(x)) }

// Softplus returns Log(1 + Exp(x)), without overflow.
func Softplus(x graph.Tensor) graph.Tensor { return softplusOp.Apply(nil, asFloat(x)) }

// GELU returns x times the standard normal distribution function of x.
func GELU(x graph.Tensor) graph.Tensor { return geluOp.Apply(nil, asFloat(x)) }

func init() {
	reluOp = function("ReLU",
		func(x graph.Tensor) graph.Tensor {
			domain(numeric).require(x)
			return Maximum(x, 0)
		},
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Where(LessEqual(y, 0), 0, dy) }))
	sigmoidOp = function("Sigmoid",
		func(x graph.Tensor) graph.Tensor { return Div(1, Add(1, Exp(Neg(x)))) },
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, Mul(y, Sub(1, y))) }))
	softplusOp = function("Softplus",
		func(x graph.Tensor) graph.Tensor { return Add(Maximum(x, 0), Log1p(Exp(Neg(Abs(x))))) },
		slope(func(x, _, dy graph.Tensor) graph.Tensor { return Mul(dy, Sigmoid(x)) }))
	geluOp = function("GELU",
		func(x graph.Tensor) graph.Tensor { return Mul(Mul(x, 0.5), Add(1, Erf(Mul(x, 1/math.Sqrt2)))) }, nil)
}
