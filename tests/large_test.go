package tests

import (
	"math"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// largeShape returns that of a matrix with a few more than 2³¹ elements, or skips the test.
func largeShape(t *testing.T) (rows, columns int) {
	if os.Getenv("TAPIR_EXHAUSTIVE") == "" || math.MaxInt == math.MaxInt32 {
		t.Skip("opt-in: it needs 11 GB and 64 bits; set TAPIR_EXHAUSTIVE=1")
	}
	debug.FreeOSMemory()
	return 1<<16 + 4, 1<<15 + 1
}

// The matrix is zero but for a few marks, which lie around the offsets at which 32 bits run out.
func TestMoreThanTwoBillionElements(t *testing.T) {
	rows, columns := largeShape(t)
	side := columns - 1
	n := rows * columns
	data := make([]float32, n)
	marks := []int{5, side * side / 2, side*side + 1, 2*side*side - 1, 2 * side * side, n - columns - 3, n - 2}
	rowSums, columnSums, total := make([]float64, rows), make([]float64, columns), 0.0
	for i, at := range marks {
		v := float64(i + 1)
		data[at], total = float32(v), total+v
		rowSums[at/columns] += v
		columnSums[at%columns] += v
	}
	values, last := []float64{1, 2, 3, 4, 5, 6, 7}, marks[len(marks)-1]
	flat := func(x T) T { return ops.Reshape(x, -1) }
	atMarks := func(x T) T { return ops.IndexSelect(flat(x), 0, graph.New(marks)) }
	for _, c := range []struct {
		name string
		f    func(x T) T
		want []float64
	}{
		{"sum", func(x T) T { return ops.Sum(x) }, []float64{total}},
		{"fused sum", func(x T) T { return ops.Sum(ops.Mul(x, x)) }, []float64{140}},
		{"sums of rows", func(x T) T { return ops.Sum(x, 1) }, rowSums},
		{"sums of columns", func(x T) T { return ops.Sum(x, 0) }, columnSums},
		{"sums of halves", func(x T) T { return ops.Sum(ops.Reshape(x, 2, -1), 1) }, []float64{6, 22}},
		{"count", func(x T) T { return ops.Sum(ops.Equal(x, 0)) }, []float64{float64(n - len(marks))}},
		{"mean", func(x T) T { return ops.Round(ops.Mul(ops.Mean(x), n)) }, []float64{total}},
		{"argmax", func(x T) T { return ops.ArgMax(flat(x), 0) }, []float64{float64(last)}},
		{"top", func(x T) T { _, at := ops.TopK(flat(x), 2, 0, ops.Descending); return at }, []float64{float64(last), float64(marks[5])}},
		{"slice", func(x T) T { return ops.Slice(flat(x), 0, n-3, n) }, []float64{0, 7, 0}},
		{"long steps", func(x T) T { return ops.SliceStep(flat(x), 0, 5, n, last-5) }, []float64{1, 7}},
		{"far rows", func(x T) T { // so that one tile of a transposition spans the whole
			return ops.Transpose(ops.Slice(ops.Reshape(x, 4, -1), 1, -64, n), 0, 1)
		}, append(make([]float64, 62*4), 0, 0, 0, 7, 0, 0, 0, 0)},
		{"column", func(x T) T { return ops.Select(ops.Transpose(x, 0, 1), 0, columns-2) }, append(make([]float64, rows-1), 7)},
		{"flip", func(x T) T { return ops.ArgMax(ops.Flip(flat(x), 0), 0) }, []float64{1}},
		{"gather", atMarks, values},
		{"embedding", func(x T) T { return ops.Sum(ops.Embedding(graph.New([]int{rows - 1, 0}), x), 1) }, []float64{7, 1}},
		{"stored mask", func(x T) T { return atMarks(ops.Greater(x, 3)) }, []float64{0, 0, 0, 1, 1, 1, 1}},
		{"stored transpose", func(x T) T {
			mask := flat(ops.Greater(ops.Transpose(x, 0, 1), 0))
			return ops.IndexSelect(mask, 0, graph.New(append(mapped(marks, func(at int) int { return at%columns*rows + at/columns }), n-1)))
		}, []float64{1, 1, 1, 1, 1, 1, 1, 0}},
		{"product", func(x T) T { return ops.Mean(ops.MatMul(x, ops.Ones(graph.Float32, columns, 4)), 1) }, rowSums},
		{"product from the left", func(x T) T { return ops.Mean(ops.MatMul(ops.Ones(graph.Float32, 4, rows), x), 0) }, columnSums},
		{"product of far rows", func(x T) T {
			far := ops.Slice(ops.Reshape(x, 4, -1), 1, -64, n)
			return ops.Mean(ops.MatMul(far, ops.Ones(graph.Float32, 64, 32)), 1)
		}, []float64{0, 0, 0, 7}},
		{"dot", func(x T) T { return ops.Dot(flat(x), flat(x)) }, []float64{140}},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer debug.FreeOSMemory()
			x := graph.Wrap(data, rows, columns)
			assert.True(t, slices.Equal(c.want, elements(mustRun(t, func(t *graph.Tape) T { return c.f(t.Watch(x)) }))))
		})
	}
}

func TestAResultOfMoreThanTwoBillionElements(t *testing.T) {
	rows, columns := largeShape(t)
	defer debug.FreeOSMemory()
	y := ops.Sub(ops.Reshape(ops.Arange(graph.Float32, 0, rows, 1), rows, 1), ops.Arange(graph.Float32, 0, columns, 1))
	for row := range rows {
		for _, column := range []int{0, row % columns, columns - 1} {
			require.Equal(t, float64(row-column), y.At(row, column))
		}
	}
}
