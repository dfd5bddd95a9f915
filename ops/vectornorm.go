package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
)

var normOp *graph.Op

// Norm returns the p-norm of the floats x along the axes, or of all of them, taken as one vector.
// For p = 0 it counts those that are not zero, and for p = ±Inf it is the extreme magnitude.
// An element that is zero has no gradient.
func Norm(x graph.Tensor, p float64, axes ...int) graph.Tensor { return vectorNorm(x, p, false, axes) }

// NormKeep is [Norm], but leaves the axes with size 1.
func NormKeep(x graph.Tensor, p float64, axes ...int) graph.Tensor {
	return vectorNorm(x, p, true, axes)
}

// specialNorms are the values of p that need no Pow.
var specialNorms = []float64{0, 1, 2, math.Inf(1), math.Inf(-1)}

func vectorNorm(x graph.Tensor, p float64, keep bool, axes []int) graph.Tensor {
	return normOp.Apply(append(append(make([]int, 0, 8), slices.Index(specialNorms, p), flag(keep)), axes...), x, graph.Scalar(p))
}

func init() {
	normOp = composite("Norm", func(attr []int, in []graph.Tensor) graph.Tensor {
		return reducing(inFloat32(func(x graph.Tensor, axes []int) graph.Tensor {
			if attr[0] >= 0 {
				return specialNorm(x, specialNorms[attr[0]], axes)
			}
			p := Cast(in[1], x.DType())
			powers := flatAtZero(Abs(x), func(v graph.Tensor) graph.Tensor { return Pow(v, p) })
			return flatAtZero(reduceSumOp.Apply(axes, powers), func(v graph.Tensor) graph.Tensor { return Pow(v, Reciprocal(p)) })
		}))(attr[1:], in)
	}, nil)
}

func specialNorm(x graph.Tensor, p float64, axes []int) graph.Tensor {
	switch p {
	case 0:
		return reduceSumOp.Apply(axes, Where(Equal(x, 0), number(0, x), 1))
	case 1:
		return reduceSumOp.Apply(axes, Abs(x))
	case 2:
		return flatAtZero(reduceSumOp.Apply(axes, Square(x)), Sqrt)
	case math.Inf(1):
		return reduceMaxOp.Apply(axes, Abs(x))
	}
	return reduceMinOp.Apply(axes, Abs(x))
}
