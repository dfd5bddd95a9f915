package layers_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

func tensor(shape []int, values ...float32) graph.Tensor { return graph.New(values, shape...) }

func forward(t *testing.T, l layers.Layer, x graph.Tensor, options ...graph.Option) graph.Tensor {
	t.Helper()
	return run(t, func(t *graph.Tape) graph.Tensor { return l.Forward(t, x) }, options...)
}

func TestForward(t *testing.T) {
	linear := func() *layers.Linear {
		l := layers.NewLinear(2, 3)
		l.Weight.Set(tensor([]int{3, 2}, 1, 2, 3, 4, 5, 6))
		l.Bias.Set(tensor(nil, 10, -20, 30))
		return l
	}
	conv := func() *layers.Conv2D {
		c := layers.NewConv2D(1, 1, 2, ops.Stride(2), ops.Padding(1))
		c.Weight.Set(tensor([]int{1, 1, 2, 2}, 1, 10, 100, 1000))
		c.Bias.Set(tensor(nil, 0.5))
		return c
	}
	row, image := tensor([]int{1, 2}, 1, -1), tensor([]int{1, 1, 2, 2}, 1, 2, 3, 4)
	for name, c := range map[string]struct {
		layer   layers.Layer
		x, want graph.Tensor
	}{
		"Linear":           {linear(), row, tensor([]int{1, 3}, 9, -21, 29)},
		"Linear/no bias":   {linear().WithoutBias(), row, tensor([]int{1, 3}, -1, -1, -1)},
		"Conv2D":           {conv(), image, tensor(image.Shape(), 1000.5, 200.5, 30.5, 4.5)},
		"Conv2D/no bias":   {conv().WithoutBias(), image, tensor(image.Shape(), 1000, 200, 30, 4)},
		"ReLU":             {layers.NewReLU(), row, tensor(row.Shape(), 1, 0)},
		"Tanh":             {layers.NewTanh(), row, tensor(row.Shape(), 0.7615942, -0.7615942)},
		"Dropout":          {layers.NewDropout(0.9), row, row},
		"MaxPool":          {layers.NewMaxPool(2), image, tensor([]int{1, 1, 1, 1}, 4)},
		"MaxPool/options":  {layers.NewMaxPool(2, ops.Kernel(1, 2)), image, tensor([]int{1, 1, 2, 1}, 2, 4)},
		"Flatten":          {layers.NewFlatten(), image, tensor([]int{1, 4}, 1, 2, 3, 4)},
		"Sequential":       {layers.NewSequential(linear(), layers.NewReLU()), row, tensor([]int{1, 3}, 9, 0, 29)},
		"Sequential/empty": {layers.NewSequential(), row, row},
	} {
		t.Run(name, func(t *testing.T) {
			y := forward(t, c.layer, c.x)
			assert.Equal(t, c.want.Shape(), y.Shape())
			assert.InDeltaSlice(t, graph.Values[float32](c.want), graph.Values[float32](y), 1e-6)
		})
	}
}

func TestDropoutTrains(t *testing.T) {
	y := graph.Values[float32](forward(t, layers.NewDropout(0.75), ops.Full(graph.Float32, 2, 200), graph.Training()))
	slices.Sort(y)
	assert.Equal(t, []float32{0, 8}, slices.Compact(y))
}

func TestInitialValuesAreUniform(t *testing.T) {
	graph.Seed(1)
	linear, conv := layers.NewLinear(25, 2000), layers.NewConv2D(8, 2000, 3, ops.Groups(2), ops.Kernel(3, 2))
	assert.Equal(t, []int{2000, 4, 3, 2}, conv.Weight.Type().Shape)
	transposed, gru := layers.NewConvTranspose1D(200, 5, 3), layers.NewGRU(10, 100).Weights[0]
	attention := layers.NewMultiHeadAttention(30, 1)
	for v, inputs := range map[*graph.Var]float64{ // PyTorch's bound is 1/√inputs
		linear.Weight: 25, linear.Bias: 25, conv.Weight: 24, conv.Bias: 24, transposed.Weight: 15,
		gru.WeightIH: 100, gru.WeightHH: 100, attention.InProjWeight: 20,
	} {
		var sum, squares, largest float64
		for _, w := range graph.Values[float32](v.Value()) {
			u := float64(w) * math.Sqrt(inputs)
			sum, squares, largest = sum+u, squares+u*u, max(largest, math.Abs(u))
		}
		n := float64(v.Value().Len())
		assert.InDelta(t, 0, sum/n, 0.05)
		assert.InDelta(t, 1.0/3, squares/n, 0.03)
		assert.InDelta(t, 0.995, largest, 0.005001)
	}
}

func TestEmbeddingsStartNormal(t *testing.T) {
	graph.Seed(1)
	weight := layers.NewEmbedding(100, 100).Weight.Value()
	assert.InDelta(t, 0, ops.Mean(weight).Item(), 0.03)
	assert.InDelta(t, 1, ops.Std(weight).Item(), 0.03)
}

func TestAFreshBatchNorm(t *testing.T) {
	norm := layers.NewBatchNorm(1)
	y := forward(t, norm, tensor([]int{3, 1}, 1, 2, 6), graph.Training())
	assertClose(t, tensor(y.Shape(), -0.92581904, -0.46290952, 1.3887286), y)
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor { return norm.Forward(t, tensor([]int{1, 1}, 9)) }, graph.Training())
	assert.ErrorContains(t, err, "more than one value")
	assert.Equal(t, 1.0, norm.NumBatchesTracked.Value().Item())
	assertClose(t, tensor([]int{1, 1}, 2.925098), forward(t, norm, tensor([]int{1, 1}, 4)))
}

func TestSeedFixesWeights(t *testing.T) {
	weights := func() []float32 { return graph.Values[float32](layers.NewLinear(3, 3).Weight.Value()) }
	graph.Seed(7)
	first, second := weights(), weights()
	graph.Seed(7)
	assert.Equal(t, first, weights())
	assert.NotEqual(t, first, second)
}

func TestBadArguments(t *testing.T) {
	for message, f := range map[string]func(){
		"[3 0] has a size that is not positive": func() { layers.NewLinear(0, 3) },
		"too many elements":                     func() { layers.NewLinear(1<<30, 1<<30) },
		"do not make 2 groups":                  func() { layers.NewConv2D(3, 4, 1, ops.Groups(2)) },
		"Kernel 0 is out of range":              func() { layers.NewConv2D(3, 4, 0) },
		"Bias is not an option":                 func() { layers.NewConv2D(3, 4, 1, ops.Bias(graph.Tensor{})) },
		"width 4 does not make 3 heads":         func() { layers.NewTransformerBlock(4, 3) },
		"4 channels do not make 0 groups":       func() { layers.NewGroupNorm(0, 4) },
		"levels, 0, is not positive":            func() { layers.NewLSTM(1, 1, layers.Stacked(0)) },
		"[-1 2] has a size":                     func() { layers.NewEmbedding(-1, 2) },
		"there are no layers":                   func() { layers.NewParallel(0, 0) },
		"layer 0 is nil":                        func() { layers.NewParallel(0, 0, (*layers.Linear)(nil)) },
		"the body is nil":                       func() { layers.NewResidual((*layers.Linear)(nil)) },
		"layer 1 is nil":                        func() { layers.NewSequential(layers.NewReLU(), nil) },
		"int32, which is not a floating-point":  func() { layers.Cast(layers.NewLinear(1, 1), graph.Int32) },
	} {
		assert.ErrorContains(t, graph.Try(f), message)
	}
}
