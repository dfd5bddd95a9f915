package linalg

import (
	"math/bits"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() { installBLAS() }

// installBLAS gives gonum our matrix product, unless the program has chosen a BLAS.
func installBLAS() {
	if _, isDefault := blas64.Implementation().(gonum.Implementation); isDefault {
		blas64.Use(tiledBLAS{})
	}
}

// A factorization multiplies matrices of ever new sizes, and each size would be compiled. So
// products are cut into tiles whose sides are padded to a power of two, from blockSize to maxTile.
const (
	blockSize = 64 // of gonum's blocked routines
	maxTile   = 256
)

// tiledBLAS is gonum's BLAS, except for large matrix products.
type tiledBLAS struct{ gonum.Implementation }

// Dgemm sets c to alpha × a × b + beta × c.
func (t tiledBLAS) Dgemm(tA, tB blas.Transpose, m, n, k int,
	alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int,
) {
	if min(m, n, k) < blockSize || alpha == 0 {
		t.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	left, right := matrix{a, lda, tA != blas.NoTrans}, matrix{b, ldb, tB != blas.NoTrans}
	for depth := 0; depth < k; depth += maxTile {
		var rights []graph.Tensor
		for column := 0; column < n; column += maxTile {
			rights = append(rights, right.tile(depth, column, k, n))
		}
		for row := 0; row < m; row += maxTile {
			x := left.tile(row, depth, m, k)
			for i, y := range rights {
				column, product := i*maxTile, graph.Values[float64](ops.MatMul(x, y))
				for r := range min(m-row, maxTile) {
					update(c[(row+r)*ldc+column:][:min(n-column, maxTile)], beta, product[r*y.Dim(1):], alpha)
				}
			}
		}
		beta = 1
	}
}

// update sets c to beta × c + alpha × product. If beta is 0, not even a NaN in c counts.
func update(c []float64, beta float64, product []float64, alpha float64) {
	if beta == 0 {
		clear(c)
	}
	for i, p := range product[:len(c)] {
		c[i] = beta*c[i] + alpha*p
	}
}

// A matrix is a factor of Dgemm.
type matrix struct {
	data       []float64
	stride     int
	transposed bool
}

// tile returns the tile that starts at this place in a matrix of this size, padded with zeros.
func (a matrix) tile(row, column, rows, columns int) graph.Tensor {
	if a.transposed {
		return transpose(matrix{a.data, a.stride, false}.tile(column, row, columns, rows))
	}
	rows, columns = min(rows-row, maxTile), min(columns-column, maxTile)
	padded := func(n int) int { return max(blockSize, 1<<bits.Len(uint(n-1))) }
	height, width := padded(rows), padded(columns)
	tile := make([]float64, height*width)
	for r := range rows {
		copy(tile[r*width:], a.data[(row+r)*a.stride+column:][:columns])
	}
	return graph.Wrap(tile, height, width)
}
