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
