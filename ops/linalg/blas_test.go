package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"
)

func TestDgemmMatchesGonums(t *testing.T) {
	const stride = 270
	r := rand.New(rand.NewPCG(1, 2))
	integers := func() []float64 { // so that any order of addition is exact
		values := make([]float64, stride*stride)
		for i := range values {
			values[i] = float64(r.IntN(19) - 9)
		}
		return values
	}
	for _, c := range []struct {
		tA, tB  blas.Transpose
		m, n, k int
		beta    float64
	}{
		{blas.NoTrans, blas.NoTrans, 259, 64, 64, 1},
		{blas.Trans, blas.NoTrans, 64, 261, 64, -2},
		{blas.NoTrans, blas.Trans, 64, 64, 263, 0},
		{blas.Trans, blas.Trans, 65, 64, 70, 3},
	} {
		a, b, want := integers(), integers(), integers()
		if c.beta == 0 {
			want[0] = math.NaN()
		}
		got := slices.Clone(want)
		gonum.Implementation{}.Dgemm(c.tA, c.tB, c.m, c.n, c.k, 0.5, a, stride, b, stride, c.beta, want, stride)
		tiledBLAS{}.Dgemm(c.tA, c.tB, c.m, c.n, c.k, 0.5, a, stride, b, stride, c.beta, got, stride)
		assert.True(t, slices.Equal(want, got), "%+v", c)
	}
}

func TestAChosenBLASIsKept(t *testing.T) {
	assert.IsType(t, tiledBLAS{}, blas64.Implementation())
	defer blas64.Use(blas64.Implementation())
	type chosen struct{ gonum.Implementation }
	blas64.Use(chosen{})
	installBLAS()
	assert.IsType(t, chosen{}, blas64.Implementation())
}
