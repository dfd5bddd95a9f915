package reference_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// The table of op cases checks this device against PyTorch. These tests cover what that cannot reach.

func ExampleDevice() {
	x := graph.New([]float32{1, 4, 9})
	fmt.Println(graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Sqrt(t.Watch(x)) }, graph.On(reference.Device{})))
	// Output: [1 2 3] <nil>
}

func TestIntegerEdges(t *testing.T) {
	for _, c := range []struct {
		op         backends.Primitive
		d          backends.DType
		a, b, want int64
	}{
		{backends.Div, backends.Int32, -9, 4, -2}, {backends.Div, backends.Int32, 9, 0, 0},
		{backends.Div, backends.Int8, -128, -1, -128}, {backends.Div, backends.Int64, math.MinInt64, -1, math.MinInt64},
		{backends.Rem, backends.Int32, -9, 4, -1}, {backends.Rem, backends.Int32, 9, 0, 0},
		{backends.Pow, backends.Int8, 3, 5, -13}, {backends.Pow, backends.Int64, -1, -3, -1},
		{backends.Sub, backends.Uint16, 1, 2, 65535}, {backends.Max, backends.Uint64, -1, 1, -1},
		{backends.Abs, backends.Int8, -128, 0, -128}, {backends.Add, backends.Bool, 1, 1, 1},
	} {
		got := reference.Elementwise(c.op, c.d, c.d)(backends.Scalar(c.a), backends.Scalar(c.b), 0)
		assert.Equal(t, c.want, int64(got), "%+v", c)
	}
}

func TestFaultsComeInOrder(t *testing.T) {
	plan, err := reference.Device{}.Compile(&backends.Program{Nodes: []backends.Node{
		{Op: backends.Input, Type: backends.Type{DType: backends.Bool}},
		{Op: backends.Input, Type: backends.Type{DType: backends.Int8}},
		{Op: backends.Require, In: []int{0}},
		{Op: backends.Require, In: []int{0}},
		{Op: backends.CheckIndex, Type: backends.Type{DType: backends.Int8}, In: []int{1}, Attr: []int{0, 3}},
	}})
	require.NoError(t, err)
	assert.NoError(t, plan.Run([][]byte{{1}, {2}}, nil))
	assert.Equal(t, &backends.Fault{Node: 2}, plan.Run([][]byte{{0}, {2}}, nil))
	assert.Equal(t, &backends.Fault{Node: 4, Index: 3}, plan.Run([][]byte{{0}, {3}}, nil))
	assert.Equal(t, &backends.Fault{Node: 4, Index: -1}, plan.Run([][]byte{{1}, {255}}, nil))
}
