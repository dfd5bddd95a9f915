package tests

import (
	"maps"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/testdevice"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
	"github.com/tapir/tapir/profile"
)

// longTapes each record about n ops with their gradient, and give x times a whole number.
var longTapes = map[string]func(x T, n int) (y T, times int){
	"deep": func(x T, n int) (T, int) {
		y := x
		for range n / 2 {
			y = ops.Add(y, x)
		}
		return y, n/2 + 1
	},
	"wide": func(x T, n int) (T, int) {
		terms := make([]T, n/4)
		for i := range terms {
			terms[i] = ops.Mul(x, 2)
		}
		for len(terms) > 1 {
			terms = append(terms[2:], ops.Add(terms[0], terms[1]))
		}
		return terms[0], n / 4 * 2
	},
	"views": func(x T, n int) (T, int) {
		for range n / 4 {
			x = ops.Flip(ops.Flip(x, 0), 0)
		}
		return x, 1
	},
	"steps": func(x T, n int) (T, int) {
		rows, y := ops.Mul(ops.Expand(x, n/6, x.Len()), 3), x
		for i := range n / 6 {
			y = ops.Add(y, ops.Select(rows, 0, i))
		}
		return y, n/6*3 + 1
	},
}

// ways are the circumstances in which a long tape runs.
var ways = []string{"plain", "mapped", "profiled", "placed", "accelerator"}

// runLong runs a long tape in one of the ways, and checks its value and its gradient.
func runLong(t testing.TB, tape, way string, n int) {
	var options []graph.Option
	x, times := graph.New([]float64{1, 2, 3, 4}), 0
	f := func(xs []T) (y T) { y, times = longTapes[tape](xs[0], n); return y }
	switch way {
	case "accelerator":
		options = append(options, graph.On(testdevice.New("accelerator")))
	case "placed":
		x = x.To(mustOpen(t, "cpu"))
	case "profiled":
		profiler, err := profile.Start(nil)
		require.NoError(t, err)
		defer func() {
			p, err := profiler.Stop()
			require.NoError(t, err)
			assert.NotEqual(t, len(p.Plans) > 0, p.Dropped > 0, "a tape is profiled, or counted as too long for that")
		}()
	}
	var grad T
	y := mustRun(t, func(tape *graph.Tape) (y T) {
		if x := tape.Watch(x); way == "mapped" {
			y = ops.Sum(autodiff.Vmap(tape, f, ops.Reshape(x, 2, 2)))
			grad = tape.Keep(autodiff.Grad(y, x)[0])
		} else {
			y = ops.Sum(f([]T{x}))
			grad = tape.Keep(autodiff.Grad(y, x)[0])
		}
		return y
	}, options...)
	slope := float64(times)
	assert.Equal(t, 10*slope, y.Item())
	assert.Equal(t, []float64{slope, slope, slope, slope}, elements(grad))
}

func TestLongTapesNeedNoDeepStack(t *testing.T) {
	n := 18_000 // enough to be cut into pieces
	if os.Getenv("TAPIR_EXHAUSTIVE") != "" {
		n = 1_000_000
	}
	defer debug.SetMaxStack(debug.SetMaxStack(256 << 10))
	for tape := range longTapes {
		for _, way := range ways {
			t.Run(tape+"/"+way, func(t *testing.T) { runLong(t, tape, way, n) })
		}
	}
}

// growth returns how many times as long f takes at ten times a size. Each is the best of some runs.
func growth(size, runs int, f func(size int) (run func())) float64 {
	var seconds [2]float64
	for i, size := range []int{size, 10 * size} {
		run := f(size)
		runtime.GC()
		seconds[i] = math.Inf(1)
		for range runs {
			start := time.Now()
			run()
			seconds[i] = min(seconds[i], time.Since(start).Seconds())
		}
	}
	return seconds[1] / seconds[0]
}

// BenchmarkLongTapes records, plans and runs tapes of 100,000 ops and of a million, once each.
func BenchmarkLongTapes(b *testing.B) {
	for _, tape := range slices.Sorted(maps.Keys(longTapes)) {
		for _, way := range ways {
			b.Run(tape+"/"+way, func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(growth(100_000, 1, func(n int) func() { return func() { runLong(b, tape, way, n) } }), "x-for-10x")
				}
			})
		}
	}
}

// BenchmarkTenTimes reports what a steady step, or an epoch, costs with ten times as much of something.
func BenchmarkTenTimes(b *testing.B) {
	const width = 256
	rows := func(n int) T { return ops.Rand(nil, graph.Float32, n, width) }
	// stepper returns the function that trains a model of some depth on a batch.
	stepper := func(depth int, forward func(model layers.Layer, t *graph.Tape, x T) T) func(x T) {
		var all []layers.Layer
		for range depth {
			all = append(all, layers.NewLinear(width, width), layers.NewLayerNorm(width), layers.NewGELU())
		}
		model := layers.NewSequential(all...)
		opt := optim.NewAdam(layers.Params(model), 1e-4)
		return func(x T) {
			_, err := opt.Step(func(t *graph.Tape) T { return ops.Mean(ops.Square(forward(model, t, x))) })
			require.NoError(b, err)
		}
	}
	unrolled := func(model layers.Layer, t *graph.Tape, x T) T {
		inputs := ops.Reshape(model.Forward(t, x), -1, 8, width)
		state := ops.Select(inputs, 0, 0)
		for i := 1; i < inputs.Dim(0); i++ {
			state = model.Forward(t, ops.Add(state, ops.Select(inputs, 0, i)))
		}
		return state
	}
	with := func(step func(T), x T) func() { return func() { step(x) } }
	for _, c := range []struct {
		name string
		size int
		f    func(size int) func()
	}{
		{"batch", 128, func(n int) func() { return with(stepper(4, layers.Layer.Forward), rows(n)) }},
		{"depth", 4, func(n int) func() { return with(stepper(n, layers.Layer.Forward), rows(128)) }},
		{"length", 200, func(n int) func() { return with(stepper(1, unrolled), rows(8*n)) }},
		{"data", 2048, func(n int) func() {
			step, x := stepper(2, layers.Layer.Forward), rows(n)
			loader := data.NewLoader(data.Tensors(x, ops.Zeros(graph.Int64, n)), 128)
			return func() {
				for batch, err := range loader.Batches(b.Context()) {
					require.NoError(b, err)
					step(batch.X)
				}
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(growth(c.size, 6, c.f), "x-for-10x")
			}
		})
	}
}
