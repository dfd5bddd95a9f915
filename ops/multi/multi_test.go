package multi_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/testdevice"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/ops/multi"
	"github.com/tapir/tapir/optim"
)

type T = graph.Tensor

func logical(t *testing.T, index int) backends.Device {
	device, err := backends.Open(fmt.Sprint("cpu:", index))
	require.NoError(t, err)
	return device
}

func threeDevices(t *testing.T) []backends.Device {
	return []backends.Device{logical(t, 0), testdevice.New("gpu"), logical(t, 1)}
}

func elements(x T) []float64 { return graph.Values[float64](x) }

// Each list op, between a Scatter and a Gather, must be the ordinary op on the whole batch.
func TestListOpsAreOrdinaryOpsOnEachPiece(t *testing.T) {
	type pair struct {
		list  func(xs, ys []T) []T
		whole func(x, y T) T
	}
	cases := map[string]pair{
		"Squeeze":     {func(xs, _ []T) []T { return multi.Squeeze(xs, 1) }, func(x, _ T) T { return ops.Squeeze(x, 1) }},
		"Squeeze all": {func(xs, _ []T) []T { return multi.Squeeze(xs) }, func(x, _ T) T { return ops.Squeeze(x) }},
		"View":        {func(xs, _ []T) []T { return multi.View(xs, -1, 3) }, func(x, _ T) T { return ops.Reshape(x, -1, 3) }},
		"ReLU":        {func(xs, _ []T) []T { return multi.ReLU(xs) }, func(x, _ T) T { return ops.ReLU(x) }},
		"Add":         {multi.Add[[]T, []T], ops.Add[T, T]},
		"Mul":         {multi.Mul[[]T, []T], ops.Mul[T, T]},
		"Concat":      {func(xs, ys []T) []T { return multi.Concat(2, xs, ys) }, func(x, y T) T { return ops.Concat(2, x, y) }},
		"Map": {
			func(xs, ys []T) []T { return multi.Map(nil, xs, func(i int, x T) T { return ops.Atan2(x, ys[i]) }) },
			func(x, y T) T { return ops.Atan2(x, y) },
		},
	}
	for _, mode := range []ops.Interpolation{ops.Nearest, ops.Bilinear, ops.BilinearAligned} {
		cases[fmt.Sprint("Upsample ", mode)] = pair{
			func(xs, _ []T) []T { return multi.Upsample(xs, mode, 3, 5) }, func(x, _ T) T { return ops.Upsample(x, mode, 3, 5) },
		}
		cases[fmt.Sprint("UpsampleBy ", mode)] = pair{
			func(xs, _ []T) []T { return multi.UpsampleBy(xs, mode, 1.5) }, func(x, _ T) T { return ops.UpsampleBy(x, mode, 1.5) },
		}
	}
	devices := threeDevices(t)
	x, y := ops.Randn(nil, graph.Float64, 8, 1, 2, 3), ops.Randn(nil, graph.Float64, 8, 1, 2, 3)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			spread := func(x, y T) T {
				results := c.list(multi.Scatter(x, 0, devices...), multi.Scatter(y, 0, devices[1], devices[2], devices[0]))
				for i, result := range results {
					assert.Equal(t, devices[i], result.Device())
				}
				return multi.Gather(results, 0, devices[0])
			}
			want, got := c.whole(x, y), spread(x, y)
			require.Equal(t, want.Shape(), got.Shape())
			assert.InDeltaSlice(t, elements(want), elements(got), 1e-12)
			gradients := func(f func(x, y T) T) []float64 {
				_, grads, err := autodiff.ValueAndGrad(func(_ *graph.Tape, in []T) T { return ops.Sum(ops.Sin(f(in[0], in[1]))) }, x, y)
				require.NoError(t, err)
				return append(elements(grads[0]), elements(grads[1])...)
			}
			assert.InDeltaSlice(t, gradients(c.whole), gradients(spread), 1e-12)
		})
	}
}

func TestScatterDealsEvenlyAndUploadsOnlyEachPiece(t *testing.T) {
	a, b := testdevice.New("a"), testdevice.New("b")
	x := graph.New([]float64{1, 2, 3, 4, 5, 6}, 2, 3)
	assert.Equal(t, "[[[1 2]\n [4 5]] [[3]\n [6]]]", fmt.Sprint(multi.ReLU(multi.Scatter(x, -1, a, b))))
	assert.Equal(t, [][]int{{32}, {16}}, [][]int{a.Take().Uploads, b.Take().Uploads})
	pieces := multi.ReLU(multi.Scatter(x, 0, a, b, a))
	assert.Equal(t, []int{0, 3}, pieces[2].Shape())
	assert.Equal(t, elements(x), elements(multi.Gather(pieces, 0, b)))
}

func TestGradientsOfBroadcastAndAllReduce(t *testing.T) {
	devices := threeDevices(t)
	y, grads, err := autodiff.ValueAndGrad(func(tape *graph.Tape, in []T) T {
		scaled := multi.Map(tape, multi.Broadcast(in[0], devices...), func(i int, x T) T { return ops.Mul(x, i+1) })
		sums := multi.AllReduce(scaled) // 6x
		for i, sum := range sums {
			assert.Equal(t, devices[i], sum.Device())
		}
		return ops.Sum(multi.Gather(multi.Mul(sums, scaled), 0, devices[1])) // 36x²
	}, graph.New([]float64{1, 2}))
	require.NoError(t, err)
	assert.Equal(t, 180.0, y.Item())
	assert.Equal(t, []float64{72, 144}, elements(grads[0]))
}

func TestDropout(t *testing.T) {
	devices, x := threeDevices(t), ops.Full(graph.Float64, 2, 1, 400, 2)
	for name, drop := range map[string]func(*graph.Tape, []T, float64) []T{
		"elements": multi.Dropout[[]T], "channels": multi.DropoutChannels[[]T],
	} {
		assert.Equal(t, elements(x), elements(drop(nil, multi.Broadcast(x, devices...), 0.75)[1]))
		var ys, dxs []T
		_, err := graph.Run(func(tape *graph.Tape) T {
			xs := multi.Broadcast(tape.Watch(x), devices...)
			ys = drop(tape, xs, 0.75)
			dxs = autodiff.Grad(ops.Sum(multi.Gather(ys, 0, devices[0])), xs...)
			for i := range xs {
				tape.Keep(ys[i])
				tape.Keep(dxs[i])
			}
			return T{}
		}, graph.Training())
		require.NoError(t, err)
		assert.NotEqual(t, elements(ys[0]), elements(ys[2]), "each device has its own draws")
		for i, y := range ys {
			assert.Subset(t, []float64{0, 8}, elements(y))
			assert.InDelta(t, 2, ops.Mean(y).Item(), 0.7)
			assert.Equal(t, elements(y), elements(ops.Mul(dxs[i], 2)), "the gradient has the same mask")
			byChannel := assert.ObjectsAreEqual(elements(ops.Select(y, 2, 0)), elements(ops.Select(y, 2, 1)))
			assert.Equal(t, name == "channels", byChannel)
		}
	}
}

func TestOneTensorIsAListOfOne(t *testing.T) {
	x := graph.New([]float64{-1, 2})
	assert.Equal(t, "[[-1 4]]", fmt.Sprint(multi.Add(multi.ReLU(x), x)))
}

func TestMapOutsideAPassRunsAllAtOnce(t *testing.T) {
	var all sync.WaitGroup
	all.Add(3)
	ys := multi.Map(nil, multi.Broadcast(graph.Scalar(1.0), threeDevices(t)...), func(i int, x T) T {
		all.Done()
		all.Wait() // for ever, if the calls took turns
		return ops.Add(x, i)
	})
	assert.Equal(t, "[1 2 3]", fmt.Sprint(ys))
}

func TestErrors(t *testing.T) {
	devices, x := threeDevices(t), graph.New([]float64{1, 2, 3, 4})
	xs, before := multi.Scatter(x, 0, devices...), runtime.NumGoroutine()
	pick := func(_ int, x T) T { return ops.IndexSelect(x, 0, graph.New([]int64{1})) }
	for want, f := range map[string]func(){
		`^Add: the lists have 3 and 1 tensors`:                               func() { multi.Add(xs, x) },
		`^ReLU: the list is empty`:                                           func() { multi.ReLU([]T{}) },
		`^ReLU: tensor 1 of the list is the zero Tensor`:                     func() { multi.ReLU([]T{x, {}}) },
		`^Reshape\(float64\[1\]\): tensor 1: device gpu: .*multi_test.go`:    func() { multi.View(xs, 2) },
		`^IndexSelect\(.*\): tensor 1: device gpu: [^:]*\(multi_test.go:\d+`: func() { multi.Map(nil, xs, pick) },
		`^AllReduce.*the shapes differ`:                                      func() { multi.AllReduce(xs) },
		`^Scatter.*axis 1 is out of range`:                                   func() { multi.Scatter(x, 1, devices...) },
		`^Broadcast: there is no device`:                                     func() { multi.Broadcast(x) },
		`^Gather: there is no device`:                                        func() { multi.Gather(xs, 0, nil) },
	} {
		assert.Regexp(t, want, graph.Try(f))
	}
	_, err := graph.Run(func(t *graph.Tape) T { return multi.Map(t, multi.Scatter(t.Watch(x), 0, devices...), pick)[0] })
	assert.Regexp(t, `^IndexSelect.*device gpu: `, err)
	assert.PanicsWithValue(t, "mine", func() { multi.Map(nil, xs, func(int, T) T { panic("mine") }) })
	for runtime.NumGoroutine() > before {
		runtime.Gosched() // one that has said that it is done may not have returned yet
	}
}

// A logical device that has run nothing has no arena, so the first step on it allocates all that the step needs.
func TestReLUAndDropoutTakeNoSecondBuffer(t *testing.T) {
	const batch, width, activation = 1 << 13, 1 << 9, 4 << 22
	x, unused := ops.Randn(nil, graph.Float32, batch, 16), 10
	allocated := func(between func(*graph.Tape, []T) []T) float64 {
		unused++
		device, first, second := logical(t, unused), layers.NewLinear(16, width), layers.NewLinear(width, 16)
		opt := optim.NewSGD(layers.Params([]any{first, second}), 1e-3)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := opt.Step(func(t *graph.Tape) T {
			return ops.Mean(ops.Square(second.Forward(t, between(t, []T{first.Forward(t, x.To(device))})[0])))
		})
		require.NoError(t, err)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / activation
	}
	neither := allocated(func(_ *graph.Tape, xs []T) []T { return xs })
	relu := allocated(func(_ *graph.Tape, xs []T) []T { return multi.ReLU(xs) })
	dropout := allocated(func(t *graph.Tape, xs []T) []T { return multi.Dropout(t, xs, 0.5) })
	both := allocated(func(t *graph.Tape, xs []T) []T { return multi.Dropout(t, multi.ReLU(xs), 0.5) })
	t.Logf("in activations: neither %.2f, ReLU %.2f, dropout %.2f, both %.2f", neither, relu, dropout, both)
	// The activation is never stored whole, so the one buffer of its size is that of dropout's random numbers.
	require.Greater(t, dropout, 1.0, "the measure sees a buffer")
	assert.Less(t, neither, 0.5)
	assert.Less(t, relu-neither, 0.25)
	assert.Less(t, dropout, 1.5)
	assert.Less(t, both-dropout, 0.25)
}
