package opcases

import (
	"math/rand/v2"

	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/ops/linalg"
)

func init() {
	size := func(n int) int { return min(side(n, 2), 1024) }
	one := func(n int) in { return in{dominant(size(n), size(n))} }
	cholesky := func(a T) T { return linalg.Cholesky(ops.Add(a, ops.Transpose(a, -2, -1))) }
	const solve, torchCholesky = "torch.linalg.solve(*x)", "torch.linalg.cholesky(x[0] + x[0].mT)"
	pivoting := literal(0, 2, 1, 1, 0, 3, 4, 1, 0.5, 0, 2, 1, 4, 1, 0.5, 1, 0, 3).shaped(2, 3, 3)
	group("factorization",
		timed("Solve", linalg.Solve, solve, func(n int) in { return append(one(n), normal(size(n), 4)) }),
		row("Solve/vector", linalg.Solve, solve, pivoting, normal(3)),
		row("Solve/vectors", linalg.Solve, solve, pivoting, normal(2, 3)),
		row("Solve/broadcast", linalg.Solve, solve, dominant(2, 1, 2, 2), normal(3, 2, 1)),
		row("Solve/no columns", linalg.Solve, solve, dominant(2, 2), normal(2, 0)),
		row("Solve/empty", linalg.Solve, solve, dominant(0, 0), normal(0, 2)),
		timed("Inverse", linalg.Inverse, "x[0].inverse()", one),
		row("Inverse/pivoting", linalg.Inverse, "x[0].inverse()", pivoting),
		row("Inverse/no batch", linalg.Inverse, "x[0].inverse()", dominant(0, 2, 2)),
		timed("Cholesky", cholesky, torchCholesky, one),
		row("Cholesky/batch", cholesky, torchCholesky, dominant(2, 3, 3)),
		row("Cholesky/empty", cholesky, torchCholesky, dominant(2, 0, 0)),
		timed("LogDet", linalg.LogDet, "x[0].logdet()", one),
		row("LogDet/negative", linalg.LogDet, "x[0].logdet()", pivoting).noGradient(),
		timed("SlogDet", linalg.SlogDet, "x[0].slogdet()", one),
		row("SlogDet/pivoting", linalg.SlogDet, "x[0].slogdet()", pivoting),
		row("SlogDet/singular", linalg.SlogDet, "x[0].slogdet()", literal(1, 2, 2, 4).shaped(2, 2)).noGradient(),
		row("SlogDet/empty", linalg.SlogDet, "x[0].slogdet()", dominant(0, 0)),
	)
}

// dominant gives square matrices whose diagonals outweigh the rest, so that they are well conditioned.
func dominant(shape ...int) Input {
	n := shape[len(shape)-1]
	input := between(-1/float64(max(n, 1)), 1/float64(max(n, 1)))(shape...)
	small := input.values
	input.values = func(r *rand.Rand, count int) []float64 {
		values := small(r, count)
		for row := 0; row*n < count; row++ {
			values[row*n+row%n] = 2
		}
		return values
	}
	return input
}
