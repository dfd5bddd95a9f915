package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestCopyRows(t *testing.T) {
	x := ops.Transpose(countingTensor(2, 3), 0, 1)
	assert.Equal(t, "[[2 5]\n [0 3]\n [2 5]]", x.CopyRows([]int{2, 0, 2}).String())
	assert.Equal(t, []int{0, 2}, x.CopyRows(nil).Shape())
	assert.Equal(t, []int{1, 0}, countingTensor(3, 0).CopyRows([]int{2}).Shape())
	assert.ErrorContains(t, graph.Try(func() { x.CopyRows([]int{3}) }), "row 3 is out of range")
	assert.ErrorContains(t, graph.Try(func() { graph.Scalar(1).CopyRows(nil) }), "a scalar has no rows")
	assert.Equal(t, []int32{0, 3, 1, 4, 2, 5}, x.Contiguous().SharedDense().Data())
}

func TestCopyStack(t *testing.T) {
	a, b := graph.New([]int{1, 2}), graph.New([]int{3, 4})
	assert.Equal(t, "[[1 2]\n [3 4]]", graph.CopyStack([]graph.Tensor{a, b}).String())
	assert.Equal(t, "[5 6]", graph.CopyStack([]graph.Tensor{graph.Scalar(5), graph.Scalar(6)}).String())
	assert.ErrorContains(t, graph.Try(func() { graph.CopyStack([]graph.Tensor{a, graph.New([]int8{1, 2})}) }), "differ")
	assert.ErrorContains(t, graph.Try(func() { graph.CopyStack(nil) }), "nothing to join")
}
