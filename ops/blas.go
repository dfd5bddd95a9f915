package ops

import (
	"math"

	"github.com/tapir/tapir/graph"
)

var dotOp, axpyOp, nrm2Op, asumOp, iamaxOp, iaminOp, gemvOp, gemmOp, dgmmOp *graph.Op

// Dot returns the inner product of two vectors of one length.
func Dot(x, y graph.Tensor) graph.Tensor { return dotOp.Apply(nil, x, y) }

// Axpy returns alpha × x + y, for floats that broadcast.
func Axpy(alpha float64, x, y graph.Tensor) graph.Tensor {
	return axpyOp.Apply(nil, x, y, number(alpha, x))
}

// Scal returns alpha × x.
func Scal(alpha float64, x graph.Tensor) graph.Tensor { return Mul(x, alpha) }

// Nrm2 returns the Euclidean length of all of x, even where its squares would overflow or
// underflow. Its slope at zero is 0.
func Nrm2(x graph.Tensor) graph.Tensor { return nrm2Op.Apply(nil, x) }

// Asum returns the sum of the magnitudes of all of x.
func Asum(x graph.Tensor) graph.Tensor { return asumOp.Apply(nil, x) }

// Iamax returns the int64 position, in row-major order from 0, of the first element of x of the largest magnitude.
func Iamax(x graph.Tensor) graph.Tensor { return iamaxOp.Apply(nil, x) }

// Iamin is like [Iamax], for the smallest magnitude.
func Iamin(x graph.Tensor) graph.Tensor { return iaminOp.Apply(nil, x) }

// Gemv is like [Gemm], but multiplies the matrices a by a vector x.
func Gemv(alpha float64, a, x graph.Tensor, beta float64, y graph.Tensor) graph.Tensor {
	return gemvOp.Apply(nil, a, x, y, number(alpha, a), number(beta, a))
}

// Gemm returns alpha × MatMul(a, b) + beta × c, for float matrices or batches of them. c broadcasts
// to the product; if beta is 0, not even a NaN in it counts. To transpose an operand, pass its
// [Transpose], which copies nothing.
func Gemm(alpha float64, a, b graph.Tensor, beta float64, c graph.Tensor) graph.Tensor {
	return gemmOp.Apply(nil, a, b, c, number(alpha, a), number(beta, a))
}

// Dgmm returns the product of the diagonal matrix whose diagonal is d, of shape [... m], and a,
// of shape [... m n]. For the product in the other order, use Mul(a, d).
func Dgmm(d, a graph.Tensor) graph.Tensor { return dgmmOp.Apply(nil, d, a) }

func init() {
	dotOp = composite("Dot", func(_ []int, in []graph.Tensor) graph.Tensor {
		if in[0].Rank() != 1 || !in[0].SameShape(in[1]) {
			refuse("the operands must be vectors of one length")
		}
		return Reshape(contract(in[0], in[1], 0))
	}, nil)
	axpyOp = composite("Axpy", func(_ []int, in []graph.Tensor) graph.Tensor {
		domain(floats).require(in...)
		return Add(Mul(in[2], in[0]), in[1])
	}, nil)
	nrm2Op = function("Nrm2", nrm2, slope(func(x, y, dy graph.Tensor) graph.Tensor {
		return Mul(dy, Div(x, Where(Equal(y, 0), 1, y)))
	}))
	asumOp = function("Asum", func(x graph.Tensor) graph.Tensor { return Sum(Abs(x)) }, nil)
	iamaxOp = function("Iamax", func(x graph.Tensor) graph.Tensor { return ArgMax(Abs(x)) }, nil)
	iaminOp = function("Iamin", func(x graph.Tensor) graph.Tensor {
		domain(floats).require(x)
		return ArgMax(Neg(Abs(x)))
	}, nil)
	gemvOp = composite("Gemv", func(_ []int, in []graph.Tensor) graph.Tensor {
		if in[0].Rank() < 2 || in[1].Rank() != 1 {
			refuse("the factors must be a matrix and a vector")
		}
		return scaledProduct(in)
	}, nil)
	gemmOp = composite("Gemm", func(_ []int, in []graph.Tensor) graph.Tensor {
		if in[0].Rank() < 2 || in[1].Rank() < 2 {
			refuse("the factors must be matrices")
		}
		return scaledProduct(in)
	}, nil)
	dgmmOp = composite("Dgmm", func(_ []int, in []graph.Tensor) graph.Tensor {
		d, a := in[0], in[1]
		if d.Rank() < 1 || a.Rank() < 2 || d.Dim(-1) != a.Dim(-2) {
			refuse("the diagonal must have an element for each row of the matrix")
		}
		return Mul(Unsqueeze(d, -1), a)
	}, nil)
}

func scaledProduct(in []graph.Tensor) graph.Tensor {
	domain(floats).require(in...)
	product, addend, alpha, beta := MatMul(in[0], in[1]), in[2], in[3], in[4]
	requireBroadcast("addend", addend, product)
	return Add(Mul(alpha, product), Mul(beta, Where(Equal(beta, 0), 0, addend)))
}

func nrm2(x graph.Tensor) graph.Tensor {
	domain(floats).require(x)
	if x.Len() == 0 {
		return Sum(x)
	}
	wide := atLeastFloat32(x)
	unit := Max(Abs(wide))
	unit = Where(Or(Equal(unit, 0), Equal(unit, math.Inf(1))), 1, unit)
	return Cast(Mul(unit, Sqrt(Sum(Square(Div(wide, unit))))), x.DType())
}
