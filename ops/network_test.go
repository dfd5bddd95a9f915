package ops_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func TestNetworkErrors(t *testing.T) {
	f := func(shape ...int) graph.Tensor { return ops.Ones(graph.Float32, shape...) }
	none, labels, image, state := graph.Tensor{}, graph.New([]int{0, 1}), f(1, 2, 4, 4), graph.NewVar(f(2))
	for message, call := range map[string]func(){
		"has 2 terms, for 1 operands":           func() { ops.Einsum("i,j", f(2)) },
		"there are no operands":                 func() { ops.Einsum("") },
		`"ij" does not fit an operand`:          func() { ops.Einsum("ij", f(2)) },
		`"i" does not fit an operand`:           func() { ops.Einsum("i", f(2, 2)) },
		"only letters and one ellipsis":         func() { ops.Einsum("...i...", f(2)) },
		"axis j has sizes 3 and 4":              func() { ops.Einsum("ij,jk", f(2, 3), f(4, 2)) },
		"ellipsis has sizes 3 and 4":            func() { ops.Einsum("...,...", f(3), f(4)) },
		"sizes 1 and 3 in one operand":          func() { ops.Einsum("ii", f(1, 3)) },
		"axis k of the result":                  func() { ops.Einsum("i->k", f(2)) },
		"axis i of the result":                  func() { ops.Einsum("i->ii", f(2)) },
		"vectors of one length":                 func() { ops.Dot(f(1), f(3)) },
		"a matrix and a vector":                 func() { ops.Gemv(1, f(2, 2), f(2, 2), 1, f(2)) },
		"the addend must broadcast to shape":    func() { ops.Gemm(1, f(1, 2), f(2, 2), 1, f(2, 2)) },
		"an element for each row":               func() { ops.Dgmm(f(1), f(2, 2)) },
		"Conv3D(float32[2 2], float32[2 2])":    func() { ops.Conv3D(f(2, 2), f(2, 2)) },
		"OutputPadding is not an option":        func() { ops.Conv2D(image, f(1, 2, 1, 1), ops.OutputPadding(1)) },
		"OutputPadding 2 is not less":           func() { ops.ConvTranspose2D(image, f(2, 1, 1, 1), ops.OutputPadding(2)) },
		"2 channels, and the weight takes 1":    func() { ops.ConvTranspose2D(image, f(1, 2, 1, 1)) },
		"would have shape [1 1 0 0]":            func() { ops.ConvTranspose2D(image, f(2, 1, 1, 1), ops.Padding(2)) },
		"2 input channels do not make 3":        func() { ops.ConvTranspose2D(image, f(2, 1, 1, 1), ops.Groups(3)) },
		"Dilation is not an option":             func() { ops.AvgPool(image, 2, ops.Dilation(2)) },
		"spans 6 does not fit in 4":             func() { ops.AvgPool(image, 6, ops.Stride(2), ops.CeilMode()) },
		"a spatial axis is empty":               func() { ops.AdaptiveAvgPool(f(1, 1, 0), 2) },
		"the size 0 is out of range":            func() { ops.AdaptiveMaxPool(image, 0) },
		"there are 0 numbers, for 2":            func() { ops.Upsample(image, ops.Nearest) },
		"there is no interpolation 7":           func() { ops.Upsample(image, 7, 2) },
		"the scale factor 0.1 is out of range":  func() { ops.UpsampleBy(image, ops.Bilinear, 0.1) },
		"the scale factor NaN is out of range":  func() { ops.UpsampleBy(image, ops.Bilinear, math.NaN()) },
		"DropoutChannels(float32[2]): the":      func() { ops.DropoutChannels(nil, f(2), 0.5) },
		"last axes must have shape [3]":         func() { ops.LayerNorm(image, []int{3}, none, none, 1e-5) },
		"the weight must have shape [4]":        func() { ops.RMSNorm(image, []int{4}, f(1), 1e-5) },
		"float32 and float64 differ":            func() { ops.RMSNorm(image, []int{4}, ops.Ones(graph.Float64, 4), 1e-5) },
		"eps -1 is not zero or more":            func() { ops.GroupNorm(image, 1, none, none, -1) },
		"2 channels do not make 0 groups":       func() { ops.GroupNorm(image, 0, none, none, 1e-5) },
		"need a mean, a variance and a tape":    func() { ops.BatchNorm(nil, image, state, state, none, none, 0.1, 1e-5) },
		"the momentum 2 is not between":         func() { ops.BatchNorm(nil, image, nil, nil, none, none, 2, 1e-5) },
		"width 3, and the keys 4":               func() { ops.Attention(f(2, 3), f(2, 4), f(2, 4)) },
		"there are 2 keys and 3 values":         func() { ops.Attention(f(2, 4), f(2, 4), f(3, 4)) },
		"the mask must broadcast to shape [2 2": func() { ops.Attention(f(2, 4), f(2, 4), f(2, 4), ops.Mask(f(3, 2, 2))) },
		"float32 and int64 differ":              func() { ops.Attention(f(2, 4), f(2, 4), f(2, 4), ops.Mask(labels)) },
		"the weights must have shape [3]":       func() { ops.CrossEntropy(f(2, 3), labels, ops.Weights(f(1))) },
		"LabelSmoothing -1 is not between":      func() { ops.CrossEntropy(f(2, 3), labels, ops.LabelSmoothing(-1)) },
		"IgnoreIndex needs labels":              func() { ops.CrossEntropy(f(2, 3), f(2, 3), ops.IgnoreIndex(0)) },
		"the labels must have shape [2]":        func() { ops.CrossEntropy(f(2, 3), f(2, 1)) },
		"the labels must be integers":           func() { ops.NLL(f(2, 3), f(2)) },
		"label -100 is out of range":            func() { ops.NLL(f(1, 3), graph.New([]int{-100}), ops.IgnoreIndex(0)) },
		"LabelSmoothing is not an option":       func() { ops.NLL(f(2, 3), labels, ops.LabelSmoothing(0.1)) },
		"the weights must broadcast":            func() { ops.BCEWithLogits(f(2), f(2), ops.Weights(f(2, 1))) },
		"a loss does not broadcast":             func() { ops.KLDiv(f(2, 1), f(2)) },
		"delta 0 is not positive":               func() { ops.Huber(f(2), f(2), 0) },
		"[batch classes spatial...]":            func() { ops.Dice(f(2, 2), f(2, 2), 1) },
	} {
		optest.Fails(t, call, message, "network_test.go")
	}
}

func TestBatchNormKeepsRunningStatistics(t *testing.T) {
	var mean, variance *graph.Var
	reset := func() { mean, variance = graph.NewVar(graph.New([]float32{0})), graph.NewVar(graph.New([]float32{1})) }
	normalize := func(x graph.Tensor, options ...graph.Option) (graph.Tensor, error) {
		return graph.Run(func(t *graph.Tape) graph.Tensor {
			return ops.BatchNorm(t, x, mean, variance, graph.Tensor{}, graph.Tensor{}, 0.1, 1e-5)
		}, options...)
	}
	check := func(want []float32, x graph.Tensor, options ...graph.Option) {
		y, err := normalize(x, options...)
		require.NoError(t, err)
		got := append(graph.Values[float32](y), float32(mean.Value().Item()), float32(variance.Value().Item()))
		assert.InDeltaSlice(t, want, got, 1e-6, "the result, the running mean and the running variance")
	}
	reset()
	check([]float32{-0.92581904, -0.46290952, 1.3887286, 0.3, 1.6}, graph.New([]float32{1, 2, 6}, 3, 1), graph.Training())
	one := graph.New([]float32{4}, 1, 1)
	_, err := normalize(one, graph.Training())
	require.ErrorContains(t, err, "more than one value for each channel")
	check([]float32{0.3, 1.6}, ops.Zeros(graph.Float32, 0, 1), graph.Training())
	check([]float32{2.925098, 0.3, 1.6}, one)

	reset()
	check([]float32{-0.999995, 0.999995, 0.2, 1.1}, graph.New([]float32{1, 3}, 1, 1, 1, 2), graph.Training())
}

func TestLayerNormOfALargeMeanAndASmallSpread(t *testing.T) {
	for d, tolerance := range map[graph.DType]float64{graph.Float32: 1e-3, graph.Float64: 1e-9} {
		y, grads, err := autodiff.ValueAndGrad(func(_ *graph.Tape, x []graph.Tensor) graph.Tensor {
			return ops.Select(ops.LayerNorm(x[0], []int{4}, graph.Tensor{}, graph.Tensor{}, 1e-5), 0, 0)
		}, ops.Cast(graph.New([]float64{30000, 30001, 30002, 30005}), d))
		require.NoError(t, err)
		assert.InDelta(t, -1.0690434, y.Item(), 1e-6)
		want := []float64{0.2481712350181624, -0.20999045763028334, -0.13363043005574582, 0.0954496526683215}
		assert.InDeltaSlice(t, want, graph.Values[float64](ops.Cast(grads[0], graph.Float64)), tolerance)
	}
}

// With running mean 1 and variance 4, the result is weight × (x - 1)/2 + bias.
func TestBatchNormGradientsInEvaluation(t *testing.T) {
	mean, variance := graph.NewVar(graph.New([]float64{1})), graph.NewVar(graph.New([]float64{4}))
	y, grads, err := autodiff.ValueAndGrad(func(t *graph.Tape, x []graph.Tensor) graph.Tensor {
		return ops.Sum(ops.BatchNorm(t, x[0], mean, variance, x[1], x[2], 0.1, 0))
	}, graph.New([]float64{3, 9}, 2, 1), graph.New([]float64{3}), graph.New([]float64{10}))
	require.NoError(t, err)
	assert.InDelta(t, 35, y.Item(), 1e-12)
	for i, want := range [][]float64{{1.5, 1.5}, {5}, {2}} {
		assert.InDeltaSlice(t, want, graph.Values[float64](grads[i]), 1e-12)
	}
}

func TestDropoutChannelsDropsWholeChannels(t *testing.T) {
	y, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		return ops.DropoutChannels(t, ops.Full(graph.Float32, 2, 20, 20, 3), 0.75)
	}, graph.Training(), graph.WithStream(graph.NewStream(1)))
	require.NoError(t, err)
	counts := map[[3]float32]int{}
	for channel := range slices.Chunk(graph.Values[float32](y), 3) {
		counts[[3]float32(channel)]++
	}
	assert.Equal(t, 400, counts[[3]float32{}]+counts[[3]float32{8, 8, 8}])
	assert.InDelta(t, 100, counts[[3]float32{8, 8, 8}], 35) // four standard deviations
}

// Equal scores and an identity for the values lay the weights bare.
func TestAttentionDropoutActsOnTheWeights(t *testing.T) {
	attend := func(options ...graph.Option) []float64 {
		y, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			x := ops.Zeros(graph.Float64, 50, 2, 1)
			return ops.Attention(x, x, graph.New([]float64{1, 0, 0, 1}, 2, 2), ops.AttentionDropout(t, 0.5))
		}, options...)
		require.NoError(t, err)
		return slices.Compact(slices.Sorted(slices.Values(graph.Values[float64](y))))
	}
	assert.Equal(t, []float64{0.5}, attend())
	assert.Equal(t, []float64{0, 1}, attend(graph.Training()))
}

// For any settings, <Conv(x), y> equals <x, ConvTranspose(y)>. Integers make that exact.
func TestConvTransposeIsTheAdjointOfConv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, low, high int) int { return rapid.IntRange(low, high).Draw(t, name) }
		tensor := func(name string, shape ...int) graph.Tensor {
			n := graph.Type{Shape: shape}.Len()
			return graph.New(rapid.SliceOfN(rapid.IntRange(-9, 9), n, n).Draw(t, name), shape...)
		}
		kernel, stride, dilation := draw("kernel", 1, 3), draw("stride", 1, 3), draw("dilation", 1, 3)
		padding, groups, span := draw("padding", 0, 4), draw("groups", 1, 2), (kernel-1)*dilation+1
		length := max(span-2*padding, 1) + draw("room", 0, 5)
		options := []ops.Option{ops.Stride(stride), ops.Dilation(dilation), ops.Padding(padding), ops.Groups(groups)}
		x, weight := tensor("x", 1, 2*groups, length), tensor("weight", groups, 2, kernel)
		forward := ops.Conv1D(x, weight, options...)
		y := tensor("y", forward.Shape()...)
		back := ops.ConvTranspose1D(y, weight, append(options, ops.OutputPadding((length+2*padding-span)%stride))...)
		require.Equal(t, x.Shape(), back.Shape())
		assert.Equal(t, ops.Sum(ops.Mul(forward, y)).Item(), ops.Sum(ops.Mul(x, back)).Item())
	})
}

func TestRecordingNetworkOpsAllocatesNothing(t *testing.T) {
	f := func(shape ...int) graph.Tensor { return ops.Ones(graph.Float32, shape...) }
	image, weight, two, labels := f(1, 2, 2, 2), f(2, 2, 1, 1), f(2), ops.Zeros(graph.Int64, 1, 2, 2)
	mean, variance := graph.NewVar(two), graph.NewVar(two)
	for name, op := range map[string]func(x graph.Tensor){
		"Conv2D":          func(x graph.Tensor) { ops.Conv2D(x, weight, ops.Padding(1), ops.Bias(two)) },
		"ConvTranspose2D": func(x graph.Tensor) { ops.ConvTranspose2D(x, weight, ops.Stride(2)) },
		"AvgPool":         func(x graph.Tensor) { ops.AvgPool(x, 2, ops.CeilMode()) },
		"UpsampleBy":      func(x graph.Tensor) { ops.UpsampleBy(x, ops.Bilinear, 2) },
		"LayerNorm":       func(x graph.Tensor) { ops.LayerNorm(x, []int{2}, two, two, 1e-5) },
		"BatchNorm":       func(x graph.Tensor) { ops.BatchNorm(x.Tape(), x, mean, variance, two, two, 0.1, 1e-5) },
		"Attention":       func(x graph.Tensor) { ops.Attention(x, x, x, ops.Causal()) },
		"Einsum":          func(x graph.Tensor) { ops.Einsum("...ij,j", x, two) },
		"CrossEntropy":    func(x graph.Tensor) { ops.CrossEntropy(x, labels, ops.Weights(two), ops.LabelSmoothing(0.1)) },
		"BCEWithLogits":   func(x graph.Tensor) { ops.BCEWithLogits(x, x, ops.SumReduction()) },
	} {
		_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
			x := tape.Watch(image)
			assert.Zero(t, testing.AllocsPerRun(100, func() { op(x) }), name) // the tape's own growth averages out
			return graph.Tensor{}
		}, graph.Training())
		require.NoError(t, err)
	}
}
