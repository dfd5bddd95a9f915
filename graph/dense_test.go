package graph_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorgonia.org/tensor"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func countingDense(shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(graph.Values[int32](countingTensor(shape...))))
}

func TestDenseRoundTrip(t *testing.T) {
	tensors := []graph.Tensor{graph.Scalar(2.5), ops.Transpose(countingTensor(2, 3), 0, 1), ops.Select(countingTensor(2, 3), 0, 1)}
	for _, shape := range [][]int{{0}, {0, 3}, {1}, {1, 1}, {3, 1}, {1, 3, 1}, {2, 3}} {
		tensors = append(tensors, countingTensor(shape...))
	}
	for d := graph.Bool; d <= graph.Float64; d++ {
		if d != graph.Float16 && d != graph.BFloat16 {
			tensors = append(tensors, ops.Cast(countingTensor(3), d))
		}
	}
	for _, x := range tensors {
		d := x.Dense()
		assert.Equal(t, x.Shape(), append([]int{}, d.Shape()...))
		assert.Equal(t, x.DType().String(), d.Dtype().String())
		for _, y := range []graph.Tensor{graph.FromDense(d), graph.WrapDense(d), graph.FromDense(graph.WrapDense(d).SharedDense())} {
			assert.Equal(t, x.Shape(), y.Shape())
			assert.Equal(t, x.DType(), y.DType())
			assert.Equal(t, x.String(), y.String())
		}
	}
	assert.Equal(t, []int32{0, 3, 1, 4, 2, 5}, tensors[1].Dense().Data())
	assert.Equal(t, 2.5, tensors[0].Dense().ScalarValue())
}

func TestFromDenseViews(t *testing.T) {
	slice := func(d *tensor.Dense, slices ...tensor.Slice) *tensor.Dense {
		view, err := d.Slice(slices...)
		require.NoError(t, err)
		return view.(*tensor.Dense)
	}
	transpose := func(d *tensor.Dense) *tensor.Dense {
		require.NoError(t, d.T())
		return d
	}
	columnMajor := func(shape ...int) *tensor.Dense {
		values := graph.Values[int32](countingTensor(shape...))
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values), tensor.AsFortran(nil))
	}
	for name, c := range map[string]struct {
		d     *tensor.Dense
		shape []int
		want  []int32
	}{
		"scalar":              {tensor.New(tensor.FromScalar(int32(7))), []int{}, []int32{7}},
		"transposed":          {transpose(countingDense(2, 3)), []int{3, 2}, []int32{0, 3, 1, 4, 2, 5}},
		"transposed row":      {transpose(countingDense(1, 3)), []int{3, 1}, []int32{0, 1, 2}},
		"rows":                {slice(countingDense(4, 2), tensor.S(1, 3)), []int{2, 2}, []int32{2, 3, 4, 5}},
		"column":              {slice(countingDense(3, 3), nil, tensor.S(1)), []int{3}, []int32{1, 4, 7}},
		"stepped":             {slice(countingDense(2, 5), nil, tensor.S(0, 5, 2)), []int{2, 3}, []int32{0, 2, 4, 5, 7, 9}},
		"element":             {slice(countingDense(2, 2), tensor.S(1), tensor.S(0)), []int{}, []int32{2}},
		"column-major":        {columnMajor(2, 3), []int{2, 3}, []int32{0, 2, 4, 1, 3, 5}},
		"column-major row":    {columnMajor(1, 3), []int{1, 3}, []int32{0, 1, 2}},
		"column-major single": {columnMajor(1, 1), []int{1, 1}, []int32{0}},
	} {
		for _, x := range []graph.Tensor{graph.FromDense(c.d), graph.WrapDense(c.d)} {
			assert.Equal(t, c.shape, x.Shape(), name)
			assert.Equal(t, c.want, graph.Values[int32](x), name)
		}
	}
}

func TestFromDenseInts(t *testing.T) {
	ints := tensor.New(tensor.WithBacking([]int{-1, 2}))
	assert.Equal(t, []int64{-1, 2}, graph.Values[int64](graph.FromDense(ints)))
	assert.Equal(t, []uint64{1, 2}, graph.Values[uint64](graph.FromDense(tensor.New(tensor.WithBacking([]uint{1, 2})))))
	assert.Equal(t, strconv.IntSize == 64, graph.Try(func() { graph.WrapDense(ints) }) == nil)
}

func TestDenseSharesOnlyOnRequest(t *testing.T) {
	d := countingDense(2, 2)
	copied, wrapped := graph.FromDense(d), graph.WrapDense(d)
	d.Set(1, int32(9))
	assert.Equal(t, []float64{1, 9}, []float64{copied.At(0, 1), wrapped.At(0, 1)})

	x := countingTensor(3, 2)
	x.Dense().Set(0, int32(9))
	ops.Select(x, 0, 1).SharedDense().Set(1, int32(8))
	assert.Equal(t, []int32{0, 1, 2, 8, 4, 5}, graph.Values[int32](x))
}

func TestDenseErrors(t *testing.T) {
	short := countingDense(2, 2)
	short.Raw = slices.Clip(short.Raw[:12])
	masked := tensor.New(tensor.WithBacking([]float32{1, 2}, []bool{true, false}))
	for message, f := range map[string]func(){
		"the Dense is nil":        func() { graph.FromDense(nil) },
		"no element type":         func() { graph.WrapDense(new(tensor.Dense)) },
		"cannot have complex64":   func() { graph.FromDense(tensor.New(tensor.WithBacking([]complex64{1, 2}))) },
		"cannot have uintptr":     func() { graph.FromDense(tensor.New(tensor.WithBacking([]uintptr{1, 2}))) },
		"masked elements":         func() { graph.FromDense(masked) },
		"do not fit its 12 bytes": func() { graph.FromDense(short) },
		"no float16":              func() { ops.Cast(countingTensor(2), graph.Float16).Dense() },
		"not row-major":           func() { ops.Transpose(countingTensor(2, 2), 0, 1).SharedDense() },
		"no memory to share":      func() { graph.Scalar(1.0).SharedDense() },
		"the zero Tensor":         func() { graph.Tensor{}.Dense() },
	} {
		assert.ErrorContains(t, graph.Try(f), message)
	}
}
