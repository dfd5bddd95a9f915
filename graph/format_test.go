package graph_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func countingTensor(shape ...int) graph.Tensor {
	values := make([]int32, graph.Type{Shape: shape}.Len())
	for i := range values {
		values[i] = int32(i)
	}
	return graph.New(values, shape...)
}

func TestFormat(t *testing.T) {
	matrix := graph.New([]float32{1, 2, 0.1, -4}, 2, 2)
	for _, c := range []struct {
		format string
		x      graph.Tensor
		want   string
	}{
		{"%v", graph.Scalar(5.0), "5"},
		{"%v", graph.New([]float32{0.5, 1}), "[0.5 1]"},
		{"%s", graph.New([]float64{math.NaN(), math.Inf(-1)}), "[NaN -Inf]"},
		{"%v", graph.New([]bool{true, false}), "[true false]"},
		{"%v", graph.New([]uint64{math.MaxUint64}), "[18446744073709551615]"},
		{"%03d", graph.New([]int8{-1, 2}), "[-01 002]"},
		{"%.1f", graph.New([]int{-1, 2}), "[-1.0 2.0]"},
		{"%v", matrix, "[[  1   2]\n [0.1  -4]]"},
		{"%.3f", matrix, "[[ 1.000  2.000]\n [ 0.100 -4.000]]"},
		{"%v", ops.Transpose(matrix, 0, 1), "[[  1 0.1]\n [  2  -4]]"},
		{"%v", countingTensor(2, 2, 1), "[[[0]\n  [1]]\n\n [[2]\n  [3]]]"},
		{"%v", countingTensor(1001), "[0 1 2 ... 998 999 1000] (int32[1001])"},
		{"%v", countingTensor(1001, 1), "[[   0]\n [   1]\n [   2]\n ...\n [ 998]\n [ 999]\n [1000]] (int32[1001 1])"},
		{"%v", countingTensor(0), "[]"},
		{"%v", countingTensor(1<<20, 0), "[] (int32[1048576 0])"},
		{"%v", graph.Tensor{}, "<zero Tensor>"},
	} {
		assert.Equal(t, c.want, fmt.Sprintf(c.format, c.x))
	}
	assert.Equal(t, fmt.Sprint(matrix), matrix.String())
}

func TestFormatBoundsManyShortAxes(t *testing.T) {
	x := ops.Expand(graph.New([]int{7}), slices.Repeat([]int{2}, 24)...)
	assert.Equal(t, 512, strings.Count(x.String(), "7"))
}

func TestFormatPendingAndStale(t *testing.T) {
	var doubled graph.Tensor
	_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		doubled = ops.Mul(tape.Watch(graph.New([]float32{1, 2})), 2)
		assert.Equal(t, "[2 4]", doubled.String())
		return ops.Sum(doubled)
	})
	require.NoError(t, err)
	assert.Regexp(t, `^<float32\[2\]: the tensor belongs to a pass that has ended.*>$`, doubled.String())
}

func TestFormatKeepsAFailure(t *testing.T) {
	_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		loss := ops.CrossEntropy(tape.Watch(graph.New([]float32{1, 2}, 1, 2)), graph.New([]int{5}))
		assert.Contains(t, loss.String(), "label 5")
		return loss
	})
	assert.ErrorContains(t, err, "label 5")
}
