package ops

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var contractOp, matMulOp, linearOp *graph.Op

// MatMul multiplies a, of shape [... m k], by b, of shape [... k n], giving [... m n]. The
// leading axes broadcast. A vector is a row on the left and a column on the right, and leaves no axis.
func MatMul(a, b graph.Tensor) graph.Tensor { return matMulOp.Apply(nil, a, b) }

// Linear returns x, of shape [... in], times the transpose of weight, of shape [out in], plus
// bias, of shape [out]. For no bias, pass the zero Tensor.
func Linear(x, weight, bias graph.Tensor) graph.Tensor {
	if !bias.Defined() {
		return linearOp.Apply(nil, x, weight)
	}
	return linearOp.Apply(nil, x, weight, bias)
}

// contract returns SumKeep(Mul(a, b), axes...) for operands of one rank, without the product
// ever being stored. Every matrix product and convolution is one of these.
func contract(a, b graph.Tensor, axes ...int) graph.Tensor { return contractOp.Apply(axes, a, b) }

func init() {
	contractOp = primitive("Contract", backends.Contract,
		func(axes []int, in []graph.Type) (graph.Type, error) {
			product, err := domain(numeric).broadcasting(nil, in)
			if err != nil {
				return product, err
			}
			return reducedType(axes, []graph.Type{product})
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			x, other := n.In(i), n.In(1-i)
			var shared []int
			for axis := range x.Rank() {
				if x.Dim(axis) == 1 && other.Dim(axis) != 1 {
					shared = append(shared, axis)
				}
			}
			return expandLike(contract(dy, other, shared...), x)
		})
	matMulOp = composite("MatMul", matMul, nil)
	linearOp = composite("Linear", linear, nil)
}

func matMul(_ []int, in []graph.Tensor) graph.Tensor {
	a, b := in[0], in[1]
	switch {
	case a.Rank() == 0 || b.Rank() == 0:
		refuse("an operand is a scalar: use Mul")
	case a.Rank() == 1:
		return Select(MatMul(Unsqueeze(a, 0), b), -min(b.Rank(), 2), 0)
	case b.Rank() == 1:
		return Select(MatMul(a, Unsqueeze(b, 1)), -1, 0)
	case a.Dim(-1) != b.Dim(-2):
		refuse("inner sizes %d and %d differ", a.Dim(-1), b.Dim(-2))
	}
	rank := max(a.Rank(), b.Rank())
	padded := func(x graph.Tensor) graph.Tensor { return Reshape(x, append(ones(rank-x.Rank()), x.Shape()...)...) }
	y := contract(Unsqueeze(padded(a), -1), Unsqueeze(padded(b), -3), rank-1) // [... m k 1] and [... 1 k n]
	return Reshape(y, slices.Delete(y.Shape(), rank-1, rank)...)
}

func linear(_ []int, in []graph.Tensor) graph.Tensor {
	x, weight := in[0], in[1]
	domain(numeric).require(in...)
	switch {
	case weight.Rank() != 2:
		refuse("the weight must have shape [out in]")
	case x.Rank() == 0:
		refuse("the input is a scalar")
	case x.Dim(-1) != weight.Dim(1):
		refuse("the input has %d features, and the weight takes %d", x.Dim(-1), weight.Dim(1))
	}
	y := MatMul(x, Transpose(weight, 0, 1))
	if len(in) == 2 {
		return y
	}
	return addBias(y, in[2], y.Rank()-1)
}

// addBias adds a vector to y along an axis.
func addBias(y, bias graph.Tensor, axis int) graph.Tensor {
	if bias.Rank() != 1 || bias.Len() != y.Dim(axis) {
		refuse("the bias must have shape [%d]", y.Dim(axis))
	}
	return Add(y, alongAxis(bias, axis, y.Rank()))
}
