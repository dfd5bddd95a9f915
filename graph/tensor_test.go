package graph_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func roundTrip[T graph.Element](t *testing.T, d graph.DType, data ...T) {
	x := graph.New(data)
	assert.Equal(t, d, x.DType())
	assert.Equal(t, []int{len(data)}, x.Shape())
	assert.Equal(t, data, graph.Values[T](x))
	assert.Equal(t, data[:1], graph.Values[T](graph.Scalar(data[0])))
}

func TestElementsSurviveExactly(t *testing.T) {
	type label int16
	roundTrip(t, graph.Bool, true, false)
	roundTrip[int8](t, graph.Int8, math.MinInt8, 1)
	roundTrip[label](t, graph.Int16, -2, 1)
	roundTrip[int32](t, graph.Int32, math.MinInt32, 1)
	roundTrip[int64](t, graph.Int64, math.MaxInt64, -1)
	roundTrip(t, graph.Int64, math.MinInt, 1)
	roundTrip[uint8](t, graph.Uint8, math.MaxUint8)
	roundTrip[uint16](t, graph.Uint16, math.MaxUint16)
	roundTrip[uint32](t, graph.Uint32, math.MaxUint32)
	roundTrip[uint64](t, graph.Uint64, math.MaxUint64)
	roundTrip[uint](t, graph.Uint64, math.MaxUint)
	roundTrip[float32](t, graph.Float32, math.SmallestNonzeroFloat32, 0.1)
	roundTrip(t, graph.Float64, math.Inf(-1), 0.1)
}

func TestShapeAndAccess(t *testing.T) {
	x := graph.New([]float32{0, 1, 2, 3, 4, 5}, 2, 3)
	assert.Equal(t, []int{2, 6, 2, 3}, []int{x.Rank(), x.Len(), x.Dim(0), x.Dim(-1)})
	assert.Equal(t, 5.0, x.At(1, 2))
	assert.Equal(t, 1.0, graph.Scalar(true).Item())
	assert.Equal(t, 2.5, graph.Scalar(2.5).At())
	assert.Equal(t, []int{}, graph.Scalar(1).Shape())

	empty := graph.New([]float32(nil), 0, 3)
	assert.Equal(t, []int{0, 3}, empty.Shape())
	assert.Empty(t, graph.Values[float32](empty))
}

func TestTensorErrors(t *testing.T) {
	x := graph.New([]float32{0, 1, 2, 3, 4, 5}, 2, 3)
	for message, f := range map[string]func(){
		"holds 4 elements, and the data has 1": func() { graph.New([]int{1}, 2, 2) },
		"negative size":                        func() { graph.New([]int{1}, -1, -1) },
		"too many elements":                    func() { graph.New([]int{}, math.MaxInt/2+1, 4) },
		"Wrap: shape [2]":                      func() { graph.Wrap([]float32{1}, 2) },
		"dtype(99) is not an element type":     func() { graph.ScalarOf(99, 0) },
		"are float32, not float64":             func() { graph.Values[float64](x) },
		"has 6 elements, not 1":                func() { x.Item() },
		"has 1 axes, not 2":                    func() { x.At(0) },
		"index [0 3] is out of range":          func() { x.At(0, 3) },
		"index [-1 0] is out of range":         func() { x.At(-1, 0) },
		"axis -3 is out of range":              func() { x.Dim(-3) },
		"the zero Tensor":                      func() { graph.Tensor{}.Shape() },
	} {
		optest.Fails(t, f, message, "tensor_test.go")
	}
}

func TestStorageIsAligned(t *testing.T) {
	for n := 1; n < 40; n++ {
		x := graph.New(make([]uint8, n))
		planned, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Add(t.Watch(x), 1) })
		require.NoError(t, err)
		for _, y := range []graph.Tensor{x, ops.Add(x, 1), planned} {
			assert.Zero(t, y.SharedDense().Uintptr()%align.Line)
		}
	}
}

func TestEagerViewsCopyNothing(t *testing.T) {
	data := make([]float32, 12)
	x := graph.Wrap(data, 3, 4)
	transposed, sliced := ops.Transpose(x, 0, 1), ops.SliceStep(ops.Slice(x, 0, 1, 3), 1, 0, 4, 2)
	reshaped, expanded := ops.Reshape(x, 2, 6), ops.Expand(ops.Select(x, 0, 1), 5, 4)
	data[6] = 7
	assert.Equal(t, []float64{7, 7, 7, 7}, []float64{transposed.At(2, 1), sliced.At(0, 1), reshaped.At(1, 0), expanded.At(4, 2)})
	assert.Equal(t, []float32{0, 7, 0, 0}, graph.Values[float32](sliced))
}
