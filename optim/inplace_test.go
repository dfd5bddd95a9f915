package optim_test

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func wave(scale float64, shape ...int) graph.Tensor {
	n := graph.Type{Shape: shape}.Len()
	return ops.Reshape(ops.Mul(ops.Sin(ops.Arange(graph.Float32, 1, n+1, 1)), scale), shape...)
}

// The ways that a square weight may be used, in which its readers and its update come in different orders.
var uses = []func(x, w graph.Tensor) graph.Tensor{
	func(x, w graph.Tensor) graph.Tensor { return ops.Linear(x, w, graph.Tensor{}) },
	ops.MatMul,
	func(x, w graph.Tensor) graph.Tensor {
		return ops.Transpose(ops.MatMul(w, ops.Transpose(x, 0, 1)), 0, 1)
	},
	func(x, w graph.Tensor) graph.Tensor { return ops.MatMul(x, ops.Mul(w, ops.Transpose(w, 0, 1))) },
	func(x, w graph.Tensor) graph.Tensor { return ops.Mul(x, ops.Sum(ops.Mul(w, ops.Flip(w, 0, 1)), 0)) },
	func(x, w graph.Tensor) graph.Tensor { return ops.Add(x, ops.Select(w, 0, 0)) },
}

func TestInPlaceStepsEqualPlainOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, rows := rapid.SampledFrom([]int{1, 3, 17, 70, 300}).Draw(t, "width"), rapid.SampledFrom([]int{1, 9}).Draw(t, "rows")
		layers := rapid.SliceOfN(rapid.IntRange(0, 2*len(uses)-1), 1, 3).Draw(t, "layers") // each a use, and one of two weights
		options := []optim.Option{optim.Momentum(0.9), optim.WeightDecay(0.1), optim.Nesterov(), optim.ClipValue(0.01)}
		options = options[:rapid.IntRange(0, 4).Draw(t, "options")]
		train := func(options ...optim.Option) graph.Tensor {
			scale := 1 / math.Sqrt(float64(width))
			m := model{graph.NewVar(wave(scale, width, width)), graph.NewVar(wave(-scale, width, width)), graph.NewVar(wave(1, width))}
			opt, input := optim.NewSGD(m, 0.05, options...), wave(1, rows, width)
			for range 4 {
				_, err := opt.Step(func(t *graph.Tape) graph.Tensor {
					x := input
					for _, layer := range layers {
						x = ops.Tanh(ops.Add(uses[layer/2](x, t.Read(m[layer%2])), t.Read(m[2])))
					}
					return ops.Mean(ops.Sum(ops.Square(x), 0))
				})
				require.NoError(t, err)
			}
			return ops.Concat(0, m[0].Value(), m[1].Value(), ops.Unsqueeze(m[2].Value(), 0))
		}
		assert.Less(t, ops.Max(ops.Abs(ops.Sub(train(options...), train(append(options, optim.InPlace())...)))).Item(), 1e-6)
	})
}

func TestInPlaceSavesMemory(t *testing.T) {
	const width, depth = 512, 6
	const weightBytes = 4 * width * width * depth
	// allocated returns all that some steps allocate, arenas included, in units of the weights' size.
	allocated := func(options ...optim.Option) float64 {
		var m model
		for range depth {
			m = append(m, graph.NewVar(wave(0.01, width, width)))
		}
		opt, input := optim.NewSGD(m, 0.01, append(options, optim.Momentum(0.9))...), wave(1, 8, width)
		var before, after runtime.MemStats
		for i := range 5 {
			if i == 1 { // the first step leaves the caller's tensors alone, in any mode
				runtime.ReadMemStats(&before)
			}
			_, err := opt.Step(func(t *graph.Tape) graph.Tensor {
				x := input
				for _, w := range m {
					x = ops.Tanh(uses[0](x, t.Read(w)))
				}
				return ops.Sum(x)
			})
			require.NoError(t, err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / weightBytes
	}
	assert.GreaterOrEqual(t, allocated(), 2.0) // a spare for the weights, and one for the momentum
	assert.Less(t, allocated(optim.InPlace()), 0.5)
}

func TestInPlaceRecordsEachUpdateAfterItsGradient(t *testing.T) {
	first, second := newWeight(), newWeight()
	var recorded []string
	probe := graph.NewOp(graph.OpDef{
		Name:   "Probe",
		Expand: func(_ []int, in []graph.Tensor) []graph.Tensor { return in },
		Grad: func(_ graph.Node, _ int, dy []graph.Tensor) graph.Tensor {
			for tape, i := dy[0].Tape(), 0; i < tape.NumNodes(); i++ {
				recorded = append(recorded, tape.Node(i).Op().Def().Name)
			}
			return dy[0]
		},
	})
	_, err := optim.NewSGD(model{first, second}, 0.5, optim.InPlace()).Step(func(t *graph.Tape) graph.Tensor {
		return ops.Sum(ops.Mul(probe.Apply(nil, t.Read(first)), t.Read(second)))
	})
	require.NoError(t, err)
	assert.Contains(t, recorded, "SGD")
	assert.Equal(t, []float64{0.5, -1, 0.5, -1}, model{first, second}.values())
}

func TestInPlaceStepsAreNeverSeenHalfDone(t *testing.T) {
	w := graph.NewVar(ops.Zeros(graph.Float32, 1<<16))
	opt := optim.NewSGD(model{w}, 1, optim.InPlace())
	spread := func(x graph.Tensor) graph.Tensor { return ops.Sub(ops.Max(x), ops.Min(x)) }
	var readers sync.WaitGroup
	var done atomic.Bool
	readers.Go(func() {
		for ; !done.Load(); runtime.Gosched() {
			value := w.Value()
			first := value.At(0)
			got, err := graph.Run(func(t *graph.Tape) graph.Tensor { return spread(t.Read(w)) })
			assert.NoError(t, err)
			assert.Equal(t, []float64{0, 0, first}, []float64{got.Item(), spread(value).Item(), value.At(0)})
		}
	})
	for range 300 {
		_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(t.Read(w)) })
		assert.NoError(t, err)
	}
	done.Store(true)
	readers.Wait()
	assert.Equal(t, -300.0, w.Value().At(0))
}

func TestInPlaceStillReportsNaN(t *testing.T) {
	w := newWeight()
	opt := optim.NewSGD(model{w}, 0.25, optim.InPlace())
	step(t, opt, w)
	_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Sqrt(ops.Mul(t.Read(w), 0))) })
	assert.ErrorContains(t, err, "gradient of parameter 0")
	w.Set(newWeight().Value())
	step(t, opt, w)
	assert.Equal(t, []float64{0.5, -1}, valueOf(w))
}
