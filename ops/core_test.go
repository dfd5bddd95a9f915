package ops_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func Example() {
	x := graph.New([]float32{1, 2, 3, 4}, 2, 2)
	fmt.Println(ops.Sum(ops.ReLU(ops.Sub(ops.MatMul(x, x), 10)), -1))
	// Output: [0 17]
}

func TestCoreErrors(t *testing.T) {
	f := func(shape ...int) graph.Tensor { return ops.Ones(graph.Float32, shape...) }
	integers, bools := graph.New([]int{0, 7}), graph.New([]bool{true, false})
	for message, call := range map[string]func(){
		"Add(float32[2 3], float32[2]): the shapes do not broadcast": func() { ops.Add(f(2, 3), f(2)) },

		"sizes 0 and 2 differ":                 func() { ops.Mul(f(0), f(2)) },
		"the zero Tensor":                      func() { ops.Add(f(2), graph.Tensor{}) },
		"Sub(bool[2], bool[2]): the op is not": func() { ops.Sub(bools, bools) },
		"Neg(bool[2]): the op is not":          func() { ops.Neg(bools) },
		"the condition is float32, not bool":   func() { ops.Where(f(2), 1, 0) },
		"dtype(99) is not an element type":     func() { ops.Cast(f(2), 99) },
		"no tensor of type float32 and shape":  func() { ops.Zeros(graph.Float32, 2, -1) },
		"too many elements":                    func() { ops.Zeros(graph.Float32, math.MaxInt/2, 4) },
		"Mean(int64[2]): the op is not":        func() { ops.Mean(integers) },
		"Sum(float32[2 3]): axis 2 is out":     func() { ops.Sum(f(2, 3), 2) },
		"Softmax(float32[0]): axis -2 is out":  func() { ops.Softmax(f(0), -2) },
		"name one axis twice":                  func() { ops.Sum(f(2, 3), 1, -1) },
		"Max(float32[2 0]): axis 1 has no":     func() { ops.Max(f(2, 0), 1) },
		"ArgMax(float32[0]): axis 0 has no":    func() { ops.ArgMax(f(0)) },
		"shape [2] does not broadcast":         func() { ops.SumTo(f(2, 3), 2) },
		"6 elements do not fit shape [4 -1]":   func() { ops.Reshape(f(2, 3), 4, -1) },
		"[-1 -1] is ambiguous":                 func() { ops.Reshape(f(2, 3), -1, -1) },
		"[0 -1] is ambiguous":                  func() { ops.Reshape(f(0), 0, -1) },
		"[-2 -3] has a negative size":          func() { ops.Reshape(f(6), -2, -3) },
		"does not name each axis once":         func() { ops.Permute(f(2, 3), 0, 0) },
		"Transpose(float32[2]): axis 1":        func() { ops.Transpose(f(2), 0, 1) },
		"Unsqueeze(float32[2]): axis 2":        func() { ops.Unsqueeze(f(2), 2) },
		"Flatten(float32[2]): axis 1":          func() { ops.Flatten(f(2), 1) },
		"Flip(float32[2]): axis 1":             func() { ops.Flip(f(2), 1) },
		"does not broadcast to shape [3]":      func() { ops.Expand(f(2), 3) },
		"fewer axes":                           func() { ops.Expand(f(1, 2), 2) },
		"the step 0 is not positive":           func() { ops.SliceStep(f(2), 0, 0, 2, 0) },
		"Slice(float32[]): axis 0":             func() { ops.Slice(f(), 0, 0, 1) },
		"index -3 is out of range":             func() { ops.Select(f(2), 0, -3) },
		"index 0 is out of range":              func() { ops.Select(f(0), 0, 0) },
		"nothing to join":                      func() { ops.Concat(0) },
		"the ranks differ":                     func() { ops.Concat(0, f(2), f(2, 1)) },
		"sizes 3 and 4 differ on axis 1":       func() { ops.Concat(0, f(2, 3), f(2, 4)) },
		"inner sizes 10 and 12 differ":         func() { ops.MatMul(f(4, 10), f(12, 3)) },
		"inner sizes 1 and 3 differ":           func() { ops.MatMul(f(1), f(3)) },
		"sizes 2 and 5 differ":                 func() { ops.MatMul(f(2, 1, 1), f(5, 1, 1)) },
		"an operand is a scalar":               func() { ops.MatMul(f(), f(2)) },
		"float32 and int64 differ":             func() { ops.MatMul(f(2), integers) },
		"has 3 features, and the weight":       func() { ops.Linear(f(3), f(2, 4), f(2)) },
		"the bias must have shape [2]":         func() { ops.Linear(f(4), f(2, 4), f(1)) },
		"has 3 channels, and the weight":       func() { ops.Conv2D(f(1, 3, 4, 4), f(2, 2, 1, 1)) },
		"do not make 2 groups":                 func() { ops.Conv2D(f(1, 4, 4, 4), f(3, 2, 1, 1), ops.Groups(2)) },
		"spans 5 does not fit in 4":            func() { ops.Conv2D(f(1, 1, 4, 4), f(1, 1, 3, 3), ops.Dilation(2)) },
		"Stride 0 is out of range":             func() { ops.Conv2D(f(1, 1, 4, 4), f(1, 1, 3, 3), ops.Stride(0)) },
		"Padding -1 is out of range":           func() { ops.Conv2D(f(1, 1, 4, 4), f(1, 1, 3, 3), ops.Padding(-1)) },
		"Stride has 3 numbers":                 func() { ops.MaxPool(f(1, 1, 4, 4), 2, ops.Stride(1, 1, 1)) },
		"more than half of the window":         func() { ops.MaxPool(f(1, 1, 4, 4), 2, ops.Padding(2)) },
		"Groups is not an option":              func() { ops.MaxPool(f(1, 1, 4, 4), 2, ops.Groups(1)) },
		"label 7 is out of range for 3":        func() { ops.CrossEntropy(f(2, 3), integers) },
		"a loss does not broadcast":            func() { ops.MSE(f(2, 1), f(2)) },
		"NaN is not between 0 and 1":           func() { ops.Dropout(nil, f(2), math.NaN()) },
	} {
		optest.Fails(t, call, message, "core_test.go")
	}
}

func TestLongSumsDoNotDrift(t *testing.T) {
	tenths := ops.Full(graph.Float32, 0.1, 3_000_000)
	assert.InEpsilon(t, 300_000, ops.Sum(tenths).Item(), 1e-6)
	assert.InEpsilon(t, 0.1, ops.Mean(tenths).Item(), 1e-6)
	assert.InEpsilon(t, 100_000, ops.Sum(ops.Reshape(tenths, -1, 3), 0).At(2), 1e-6)
	assert.InEpsilon(t, 20_000_000, ops.Sum(ops.Expand(graph.New([]float32{1}), 20_000_000)).Item(), 1e-6)
}

// The count, or the sum on the way, is more than float16 holds.
func TestLongReductionsInFloat16(t *testing.T) {
	const n = 70_000
	x := ops.Ones(graph.Float16, n)
	assert.Equal(t, 1.0, ops.Mean(x).Item())
	assert.InEpsilon(t, 1+math.Log(n), ops.LogSumExp(x).Item(), 1e-3)
	assert.InEpsilon(t, 1.0/n, ops.Softmax(x, 0).At(0), 1e-2)
	assert.InEpsilon(t, -math.Log(n), ops.LogSoftmax(x, 0).At(0), 1e-3)
}

func TestLaterOpsLeaveEarlierResults(t *testing.T) {
	got, err := optest.Pass(func(x []graph.Tensor) []graph.Tensor {
		p := ops.Softmax(x[0], 0)
		return []graph.Tensor{x[0], p, ops.Log(p)}
	}, []graph.Tensor{graph.New([]float32{1, 3})})
	require.NoError(t, err)
	for i, want := range [][]float32{{1, 3}, {0.11920291, 0.880797}, {-2.126928, -0.12692806}} {
		assert.InDeltaSlice(t, want, graph.Values[float32](got[i]), 1e-6)
	}
}

func TestSecondDerivativesInSaturationAndAtZero(t *testing.T) {
	second := func(f func(graph.Tensor) graph.Tensor, at ...float32) []float32 {
		_, grads, err := autodiff.ValueAndGrad(func(_ *graph.Tape, x []graph.Tensor) graph.Tensor {
			return ops.Sum(autodiff.Grad(ops.Sum(f(x[0])), x[0])[0])
		}, graph.New(at))
		require.NoError(t, err)
		return graph.Values[float32](grads[0])
	}
	assert.InDeltaSlice(t, []float32{0, -0.09085775, 0}, second(ops.Sigmoid, -150, 1, 150), 1e-6)
	assert.InDeltaSlice(t, []float32{-12, 0, 6}, second(func(x graph.Tensor) graph.Tensor { return ops.Pow(x, 3) }, -2, 0, 1), 1e-5)
}

func TestDropoutScalesAndReusesItsMask(t *testing.T) {
	twos := ops.Full(graph.Float32, 2, 4000)
	drop := func(p float64) (y, dx []float32) {
		got, err := optest.Pass(func(x []graph.Tensor) []graph.Tensor {
			y := ops.Dropout(x[0].Tape(), x[0], p)
			return append(autodiff.Grad(ops.Sum(y), x[0]), y)
		}, []graph.Tensor{twos})
		require.NoError(t, err)
		return graph.Values[float32](got[1]), graph.Values[float32](got[0])
	}
	y, dx := drop(0.75)
	counts := map[[2]float32]int{}
	for i := range y {
		counts[[2]float32{y[i], dx[i]}]++
	}
	assert.Equal(t, 4000, counts[[2]float32{8, 4}]+counts[[2]float32{0, 0}])
	assert.InDelta(t, 1000, counts[[2]float32{8, 4}], 110) // four standard deviations

	y, _ = drop(1)
	assert.Equal(t, make([]float32, 4000), y)
	evaluated, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Dropout(t, twos, 0.75) })
	require.NoError(t, err)
	assert.Equal(t, graph.Values[float32](twos), graph.Values[float32](evaluated))
}
