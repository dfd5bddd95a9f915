package ops

import "github.com/tapir/tapir/graph"

var triuOp, trilOp *graph.Op

// Triu zeroes the elements below a diagonal of the last two axes. The main diagonal is 0, and
// those above it are positive.
func Triu(x graph.Tensor, diagonal int) graph.Tensor { return triuOp.Apply([]int{diagonal}, x) }

// Tril zeroes the elements above a diagonal, which is numbered as for [Triu].
func Tril(x graph.Tensor, diagonal int) graph.Tensor { return trilOp.Apply([]int{diagonal}, x) }

func init() {
	triangle := func(name string, keeps func(graph.Tensor, int) graph.Tensor) *graph.Op {
		return composite(name, func(diagonal []int, in []graph.Tensor) graph.Tensor {
			x := in[0]
			if x.Rank() < 2 {
				refuse("the tensor must have at least 2 axes")
			}
			rows, columns := x.Dim(-2), x.Dim(-1)
			return Where(keeps(diagonals(x, rows, columns), min(max(diagonal[0], -rows), columns)), x, number(0, x))
		}, nil)
	}
	triuOp = triangle("Triu", GreaterEqual)
	trilOp = triangle("Tril", LessEqual)
}

// diagonals returns the number of the diagonal that each element of a matrix lies on, for use beside x.
func diagonals(x graph.Tensor, rows, columns int) graph.Tensor {
	d := countType(x.DType(), max(rows, columns))
	return Sub(iotaBeside(x, d, columns), Unsqueeze(iotaBeside(x, d, rows), 1))
}
