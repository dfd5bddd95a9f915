package layers_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// wave returns float32 values that follow no short pattern.
func wave(shape ...int) graph.Tensor {
	return ops.Reshape(ops.Sin(ops.Square(ops.Arange(graph.Float32, 0, graph.Type{Shape: shape}.Len(), 1))), shape...)
}

func run(t *testing.T, f func(*graph.Tape) graph.Tensor, options ...graph.Option) graph.Tensor {
	t.Helper()
	y, err := graph.Run(f, options...)
	require.NoError(t, err)
	return y
}

func assertClose(t *testing.T, want, got graph.Tensor) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape())
	assert.InDeltaSlice(t, graph.Values[float32](want), graph.Values[float32](got), 1e-5)
}

type cached interface {
	layers.Layer
	NewCache(batch, capacity int) *layers.Cache
	Extend(*graph.Tape, graph.Tensor, *layers.Cache) graph.Tensor
}

func TestACacheGivesTheSameResultsWithOnePlan(t *testing.T) {
	x := wave(2, 6, 4)
	for _, l := range []cached{layers.NewMultiHeadAttention(4, 2).WithCausalMask(), layers.NewTransformerBlock(4, 2).WithCausalMask()} {
		want, cache, spy := forward(t, l, x), l.NewCache(2, 6), &optest.Spy{}
		extend := func(start, end int) (graph.Tensor, error) {
			piece := ops.Slice(x, 1, start, end).Contiguous()
			return graph.Run(func(t *graph.Tape) graph.Tensor { return l.Extend(t, piece, cache) }, graph.On(spy))
		}
		for range 2 {
			for _, span := range [][2]int{{0, 2}, {2, 3}, {3, 4}, {4, 5}, {5, 6}} {
				y, err := extend(span[0], span[1])
				require.NoError(t, err)
				assertClose(t, ops.Slice(want, 1, span[0], span[1]), y)
			}
			_, err := extend(0, 1)
			assert.ErrorContains(t, err, "no room for 1 more positions: 6 of 6 are taken")
			assert.Equal(t, 6, cache.Len())
			cache.Reset()
		}
		assert.EqualValues(t, 2, spy.Compiled.Load(), "one plan for the prompt, and one for a position")
		assert.Empty(t, layers.Vars(cache))
	}
}

func TestAMaskHidesPositionsFromABlock(t *testing.T) {
	block, x, mask := layers.NewTransformerBlock(4, 2), wave(2, 3, 4), graph.New([]bool{true, true, false})
	y := run(t, func(t *graph.Tape) graph.Tensor { return block.ForwardMasked(t, x, mask) })
	assertClose(t, forward(t, block, ops.Slice(x, 1, 0, 2)), ops.Slice(y, 1, 0, 2))
}

func TestAStateCarriesOn(t *testing.T) {
	lstm, x := layers.NewLSTM(3, 2, layers.Stacked(2)), wave(2, 5, 3)
	var state layers.State
	piece := func(start, end int) graph.Tensor {
		return run(t, func(t *graph.Tape) graph.Tensor {
			y, last := lstm.Run(t, ops.Slice(x, 1, start, end), state, nil)
			state = layers.State{Hidden: t.Keep(last.Hidden), Cell: t.Keep(last.Cell)}
			return y
		})
	}
	assertClose(t, forward(t, lstm, x), ops.Concat(1, piece(0, 4), piece(4, 5)))
}

func TestPaddingIsIgnoredAndLengthsNeedNoNewPlan(t *testing.T) {
	gru, x, spy := layers.NewGRU(3, 2, layers.Bidirectional()), wave(1, 4, 3), &optest.Spy{}
	gradient := func(x graph.Tensor, lengths []int, options ...graph.Option) graph.Tensor {
		return run(t, func(t *graph.Tape) graph.Tensor {
			y, _ := gru.Run(t, x, layers.State{}, lengths)
			return autodiff.Grad(ops.Sum(y), t.Read(gru.Weights[1].WeightIH))[0]
		}, options...)
	}
	for length := 1; length <= 3; length++ {
		short := ops.Slice(x, 1, 0, length)
		padded := ops.Concat(1, short, ops.Full(graph.Float32, math.NaN(), 1, 4-length, 3))
		assertClose(t, gradient(short, nil), gradient(padded, []int{length}, graph.On(spy)))
	}
	assert.EqualValues(t, 1, spy.Compiled.Load())
}

func TestRecurrentSecondDerivatives(t *testing.T) {
	for _, r := range []*layers.Recurrent{layers.NewRNN(2, 2), layers.NewGRU(2, 2), layers.NewLSTM(2, 2)} {
		layers.Cast(r, graph.Float64)
		assert.NoError(t, autodiff.CheckGrad(func(t *graph.Tape, xs []graph.Tensor) graph.Tensor {
			y, _ := r.Run(t, xs[0], layers.State{}, []int{3, 2})
			return ops.Sum(ops.Square(autodiff.Grad(ops.Sum(ops.Square(y)), t.Read(r.Weights[0].WeightHH))[0]))
		}, ops.Cast(wave(2, 3, 2), graph.Float64)))
	}
}

func TestDropoutInsideLayers(t *testing.T) {
	rnn, attention, x := layers.NewRNN(4, 4, layers.Stacked(2)).WithoutBias(), layers.NewMultiHeadAttention(4, 2), wave(1, 3, 4)
	rnn.Dropout, attention.Dropout = 1, 1
	for _, l := range []layers.Layer{rnn, attention, layers.NewDropoutChannels(1)} {
		assertClose(t, ops.ZerosLike(x), forward(t, l, x, graph.Training()))
		assert.Positive(t, ops.Norm(forward(t, l, x), 2).Item())
	}
}

func TestBadInputs(t *testing.T) {
	x, lstm, attention := wave(2, 3, 4), layers.NewLSTM(4, 2), layers.NewMultiHeadAttention(4, 2)
	causal := layers.NewMultiHeadAttention(4, 2).WithCausalMask()
	for message, f := range map[string]func(t *graph.Tape){
		"axis 1 has 3 slices, for 1 layers": func(t *graph.Tape) { layers.NewParallel(1, 0, layers.NewReLU()).Forward(t, x) },
		"the input has no axis 3":           func(t *graph.Tape) { layers.NewParallel(3, 0, layers.NewReLU()).Forward(t, x) },
		"give different shapes":             func(t *graph.Tape) { layers.NewResidual(layers.NewLinear(4, 1)).Forward(t, x) },
		"[batch 2 spatial...]":              func(t *graph.Tape) { layers.NewInstanceNorm(2).Forward(t, x) },
		"a length of 1 or more":             func(t *graph.Tape) { lstm.Forward(t, ops.Slice(x, 1, 0, 0)) },
		"the input has 3 features":          func(t *graph.Tape) { lstm.Forward(t, wave(1, 1, 3)) },
		"the state must be float32[1 2 2]":  func(t *graph.Tape) { lstm.Run(t, x, layers.State{Hidden: wave(1, 1, 2)}, nil) },
		"only an LSTM has a cell state":     func(t *graph.Tape) { layers.NewGRU(4, 2).Run(t, x, layers.State{Cell: x}, nil) },
		"there are 1 lengths for 2":         func(t *graph.Tape) { lstm.Run(t, x, layers.State{}, []int{1}) },
		"the length 4 of sequence 1":        func(t *graph.Tape) { lstm.Run(t, x, layers.State{}, []int{1, 4}) },
		"but its rank is 2":                 func(t *graph.Tape) { attention.Forward(t, wave(3, 4)) },
		"only causal attention":             func(t *graph.Tape) { attention.Extend(t, x, attention.NewCache(2, 3)) },
		"2 sequences, and the cache 1":      func(t *graph.Tape) { causal.Extend(t, x, causal.NewCache(1, 3)) },
	} {
		_, err := graph.Run(func(t *graph.Tape) graph.Tensor { f(t); return graph.Tensor{} })
		assert.ErrorContains(t, err, message)
	}
}
