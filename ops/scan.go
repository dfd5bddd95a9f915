package ops

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var (
	cumSumOp, cumProdOp, cumProdGradOp *graph.Op

	// The primitives take a resolved axis.
	scanSumOp, scanProdOp *graph.Op
)

// CumSum returns the running sums of x along an axis. Bools and integers give int64.
func CumSum(x graph.Tensor, axis int) graph.Tensor { return cumSumOp.Apply([]int{axis}, x) }

// CumProd returns the running products of x along an axis. Bools and integers give int64.
func CumProd(x graph.Tensor, axis int) graph.Tensor { return cumProdOp.Apply([]int{axis}, x) }

func init() {
	scanSumOp = primitive("ScanSum", backends.CumSum, sameType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		return sumsFromEnd(dy, n.Attr()[0])
	})
	scanProdOp = primitive("ScanProd", backends.CumProd, sameType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		return cumProdGradOp.Apply(n.Attr(), n.In(0), n.Out(0), dy)
	})
	scanning := func(scan *graph.Op) expansion {
		return func(attr []int, in []graph.Tensor) graph.Tensor {
			x, axis := lined(in[0], attr[0])
			return reshapeLike(scan.Apply([]int{axis}, counting(x)), in[0])
		}
	}
	cumSumOp = composite("CumSum", scanning(scanSumOp), nil)
	cumProdOp = composite("CumProd", scanning(scanProdOp), nil)
	cumProdGradOp = precise("CumProdGrad", cumProdGrad, nil)
}

func sumsFromEnd(x graph.Tensor, axis int) graph.Tensor {
	return Flip(CumSum(Flip(x, axis), axis), axis)
}

// cumProdGrad divides each element out of the products, unless it is zero. Of the zeros in a line,
// only the first has a gradient, but the second is kept as a factor for the second derivative.
func cumProdGrad(axis []int, in []graph.Tensor) graph.Tensor {
	x, y, dy := in[0], in[1], in[2]
	zero := Equal(x, 0)
	nonzero, zeros := Where(zero, 1, x), Where(zero, x, 0)
	seen := CumSum(Where(zero, number(1, x), 0), axis[0])
	terms := Mul(dy, CumProd(nonzero, axis[0]))
	fromZero := func(nth int, v graph.Tensor) graph.Tensor { return SumKeep(Where(Equal(seen, nth), v, 0), axis...) }
	first := Add(fromZero(1, terms), Mul(fromZero(2, terms), fromZero(2, zeros)))
	second := Mul(fromZero(2, terms), fromZero(1, zeros))
	return Where(zero, Where(Equal(seen, 1), first, Where(Equal(seen, 2), second, 0)), Div(sumsFromEnd(Mul(dy, y), axis[0]), nonzero))
}
