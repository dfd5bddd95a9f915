package tests

import (
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/testdevice"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// spreadOut returns a tensor of some shape that takes no memory.
func spreadOut(x T, shape ...int) T { return ops.Expand(ops.Reshape(x, 1), shape...) }

// eagerAndPlanned calls f on a float32 scalar outside a pass and inside one, and returns the errors.
func eagerAndPlanned(f func(one T) T, options ...graph.Option) [2]error {
	one := graph.Scalar(float32(1))
	_, err := graph.Run(func(t *graph.Tape) T { return f(t.Watch(one)) }, options...)
	return [2]error{graph.Try(func() { f(one).Contiguous() }), err}
}

func TestAShapeThatOverflowsIsAnError(t *testing.T) {
	const most, half, root = math.MaxInt, math.MaxInt/2 + 1, 1 << (32 << (^uint(0) >> 63) / 2) // root×root wraps to 0
	image := func(x T) T { return spreadOut(x, 1, 1, 4, 4) }
	for name, f := range map[string]func(x T) T{
		"New":           func(T) T { return graph.New([]float32{}, root, root) },
		"Zeros":         func(T) T { return ops.Zeros(graph.Float32, root, root) },
		"Rand":          func(x T) T { return ops.Rand(x.Tape(), graph.Float32, half, 4) },
		"Eye":           func(T) T { return ops.Eye(graph.Float32, root, root) },
		"Arange":        func(T) T { return ops.Arange(graph.Int64, -most, most, 1) },
		"Arange/float":  func(T) T { return ops.Arange(graph.Float64, 0, 1, 1e-300) },
		"Linspace":      func(T) T { return ops.Linspace(graph.Float32, 0, 1, most) },
		"Reshape":       func(x T) T { return ops.Reshape(spreadOut(x, 4), half/2+1, 4) },
		"Reshape/infer": func(x T) T { return ops.Reshape(spreadOut(x, 4), root, root, -1) },
		"Tile":          func(x T) T { return ops.Tile(spreadOut(x, 4), half/2+1) },
		"Pad":           func(x T) T { return ops.Pad(spreadOut(x, 4), most, most) },
		"PadCircular":   func(x T) T { return ops.PadCircular(image(x), most, most) },
		"PadReplicate":  func(x T) T { return ops.PadReplicate(image(x), most, most) },
		"Add":           func(x T) T { return ops.Add(spreadOut(x, root, 1), spreadOut(x, root)) },
		"MatMul":        func(x T) T { return ops.MatMul(spreadOut(x, root, 1), spreadOut(x, 1, root)) },
		"OneHot":        func(x T) T { return ops.OneHot(ops.Cast(spreadOut(x, 4), graph.Int64), half) },
		"Conv/padding":  func(x T) T { return ops.Conv2D(image(x), spreadOut(x, 1, 1, 1, 1), ops.Padding(most)) },
		"Conv/dilation": func(x T) T { return ops.Conv2D(image(x), spreadOut(x, 1, 1, 3, 3), ops.Dilation(most)) },
		"ConvTranspose": func(x T) T { return ops.ConvTranspose2D(spreadOut(x, 1, 1, 5, 5), image(x), ops.Stride(half)) },
		"MaxPool":       func(x T) T { return ops.MaxPool(image(x), 3, ops.Dilation(most)) },
		"AdaptivePool":  func(x T) T { return ops.AdaptiveAvgPool(image(x), root, root) },
		"Upsample":      func(x T) T { return ops.Upsample(image(x), ops.Bilinear, root, root) },
		"UpsampleBy":    func(x T) T { return ops.UpsampleBy(image(x), ops.Nearest, 1e30) },
		"NewLinear":     func(T) T { return layers.NewLinear(root, root).Weight.Value() },
	} {
		t.Run(name, func(t *testing.T) {
			for _, err := range eagerAndPlanned(f) {
				assert.ErrorAs(t, err, new(*graph.Error))
			}
		})
	}
}

func TestMoreThanTheMachineHasIsAnError(t *testing.T) {
	if runtime.GOOS == "js" || math.MaxInt == math.MaxInt32 {
		t.Skip("the memory here has no known size")
	}
	const side = 1 << (23 * (^uint(0) >> 63)) // of a square of 280 TB
	square := func(x T) T { return ops.Sin(ops.Add(spreadOut(x, side, 1), spreadOut(x, side))) }
	for name, f := range map[string]func(x T) T{
		"result":    square,
		"temporary": func(x T) T { return ops.Select(ops.CumSum(square(x), 1), 0, 0) },
		"product":   func(x T) T { return ops.Sum(ops.MatMul(square(x), square(x))) },
		"sum":       func(x T) T { return ops.Sum(square(x)) },
		"sort":      func(x T) T { return ops.Select(ops.ArgSort(spreadOut(x, side*side), 0, ops.Ascending), 0, 0) },
		"values":    func(x T) T { return graph.New(graph.Values[float32](spreadOut(x, side, side))) },
		"layer":     func(T) T { return layers.NewLinear(side>>5, side>>5).Weight.Value() },
		"examples": func(x T) T {
			loader := data.NewLoader(data.Func(side*side, func(int) (data.Example, error) { return data.Example{}, nil }), 1)
			for _, err := range loader.Batches(t.Context()) {
				graph.Fail("Batches", nil, "%w", err)
			}
			return x
		},
		"variable": func(x T) T { return graph.NewVar(spreadOut(x, side, side)).Value() },
	} {
		t.Run(name, func(t *testing.T) {
			for _, err := range eagerAndPlanned(f) {
				assert.ErrorIs(t, err, backends.ErrOutOfMemory)
			}
		})
	}
	smallTrainer(1).train(t, 1)
}

const megabyte = 1 << 20 / 4 // float32s

func TestMemoryThatAddsUpIsAnError(t *testing.T) {
	defer align.LeaveRoom(64 << 20)()
	x := ops.Arange(graph.Float32, 0, megabyte, 1)
	for name, next := range map[string]func() T{
		"results": func() T { return ops.Neg(x) },
		"passes": func() T {
			y, err := graph.Run(func(t *graph.Tape) T { return ops.Neg(t.Watch(x)) })
			if err != nil {
				panic(err)
			}
			return y
		},
		"variables": func() T { return layers.NewLinear(512, 512).Weight.Value() },
	} {
		var held []T
		err := graph.Try(func() {
			for range 200 {
				held = append(held, next())
			}
		})
		assert.ErrorIs(t, err, backends.ErrOutOfMemory, name)
		assert.InDelta(t, 50, len(held), 25, name)
		held = nil
		assert.NoError(t, graph.Try(func() {
			for range 200 {
				next()
			}
		}), "%s: garbage does not count", name)
	}
}

func TestAStepWithoutRoomChangesNothing(t *testing.T) {
	for _, device := range []backends.Device{mustOpen(t, "cpu"), &testdevice.Device{Capacity: 16 << 20}} {
		starved, untouched := smallTrainer(1), smallTrainer(1)
		restore := align.LeaveRoom(32 << 20)
		_, err := starved.opt.Step(func(t *graph.Tape) T { // each temporary fits, and the arena does not
			loss := starved.loss(t)
			long := ops.CumSum(spreadOut(loss, 24*megabyte), 0)
			return ops.Add(loss, ops.Sum(ops.Mul(long, ops.CumSum(long, 0))))
		}, graph.On(device))
		restore()
		assert.ErrorIs(t, err, backends.ErrOutOfMemory)
		assert.Equal(t, untouched.train(t, 2), starved.train(t, 2))
	}
}

func TestWeightsWithoutRoomForTheirCopiesAreAnError(t *testing.T) {
	model, x := layers.NewLinear(2048, 2048), ops.Rand(nil, graph.Float32, 64, 2048) // 16 MB
	opt := optim.NewAdam(layers.Params(model), 1e-3)
	loss := func(t *graph.Tape) T { return ops.Mean(model.Forward(t, x)) }
	restore := align.LeaveRoom(12 << 20)
	_, err := opt.Step(loss)
	restore()
	assert.ErrorIs(t, err, backends.ErrOutOfMemory)
	_, err = opt.Step(loss)
	require.NoError(t, err)
}
