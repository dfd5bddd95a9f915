package layers_test

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// torchJSON is what PyTorch computed, as printed by testdata/record_layers.py.
//
//go:embed testdata/torch.json
var torchJSON []byte

type array struct {
	Shape  []int
	Values []float64
}

func (a array) tensor() graph.Tensor { return ops.Reshape(graph.New(a.Values), a.Shape...) }

type recording struct {
	Training       bool
	X, Dy          array
	State, Results map[string]array
}

type ragged struct {
	*layers.Recurrent
	hasCell bool
}

func (r ragged) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	first := layers.State{Hidden: ops.Transpose(ops.Slice(x, 2, 0, 2), 0, 1)}
	if r.hasCell {
		first.Cell = ops.Neg(first.Hidden)
	}
	y, last := r.Run(t, x, first, []int{2, 4, 1})
	y = ops.Concat(0, ops.Flatten(y, 0), ops.Flatten(last.Hidden, 0))
	if r.hasCell {
		y = ops.Concat(0, y, ops.Flatten(last.Cell, 0))
	}
	return y
}

type across struct{ *layers.MultiHeadAttention }

func (a across) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return a.Attend(t, ops.Slice(x, 1, 0, 2), x, ops.Square(x), graph.New([]bool{true, false, true, true, true, false}, 2, 1, 1, 3))
}

type bySign struct{ *layers.Embedding }

func (b bySign) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.Mul(b.Embedding.Forward(t, ops.Cast(ops.Greater(x, 0), graph.Int64)), ops.Unsqueeze(x, -1))
}

func tied() layers.Layer {
	first, second := layers.NewLinear(3, 3), layers.NewLinear(3, 3)
	second.Weight = first.Weight
	return layers.NewSequential(first, layers.NewTanh(), second)
}

func recordedLayers() map[string]layers.Layer {
	deep := []layers.RecurrentOption{layers.Stacked(2), layers.Bidirectional()}
	return map[string]layers.Layer{
		"Linear": layers.NewLinear(3, 2),
		"Conv1D": layers.NewConv1D(2, 4, 2, ops.Dilation(2), ops.Groups(2)),
		"Conv2D": layers.NewConv2D(2, 3, 2, ops.Kernel(2, 3), ops.Stride(2), ops.Padding(1)),
		"Conv3D": layers.NewConv3D(2, 1, 2).WithoutBias(),

		"ConvTranspose1D": layers.NewConvTranspose1D(2, 4, 3, ops.Stride(2), ops.Padding(1), ops.OutputPadding(1), ops.Groups(2)),
		"ConvTranspose2D": layers.NewConvTranspose2D(2, 1, 2, ops.Stride(2, 1)),
		"ConvTranspose3D": layers.NewConvTranspose3D(2, 3, 2, ops.Padding(1, 0, 1)).WithoutBias(),

		"BatchNorm/1D":         layers.NewBatchNorm(3),
		"BatchNorm/2D":         layers.NewBatchNorm(2),
		"BatchNorm/evaluating": layers.NewBatchNorm(2),
		"LayerNorm":            layers.NewLayerNorm(2, 5),
		"RMSNorm":              layers.NewRMSNorm(3),
		"GroupNorm":            layers.NewGroupNorm(2, 4),
		"InstanceNorm":         layers.NewInstanceNorm(2),
		"InstanceNorm/affine":  layers.NewInstanceNorm(2).WithAffine(),
		"MaxPool":              layers.NewMaxPool(2, ops.CeilMode()),
		"AvgPool":              layers.NewAvgPool(3, ops.Stride(2), ops.Padding(1)),
		"AdaptiveAvgPool":      layers.NewAdaptiveAvgPool(2, 3),
		"AdaptiveMaxPool":      layers.NewAdaptiveMaxPool(3),
		"Upsample/nearest":     layers.NewUpsample(ops.Nearest, 2),
		"Upsample/bilinear":    layers.NewUpsample(ops.Bilinear, 2, 1.5),
		"Flatten":              layers.NewFlatten(),
		"Embedding":            bySign{layers.NewEmbedding(2, 3)},

		"Dropout/evaluating": layers.NewDropout(0.5), "DropoutChannels/evaluating": layers.NewDropoutChannels(0.5),

		"PReLU": layers.NewPReLU(2), "LeakyReLU": layers.NewLeakyReLU(0.2), "ELU": layers.NewELU(0.5),
		"Softmax": layers.NewSoftmax(0), "LogSoftmax": layers.NewLogSoftmax(-1), "GELUTanh": layers.NewGELUTanh(),
		"Identity": layers.NewIdentity(), "ReLU": layers.NewReLU(), "ReLU6": layers.NewReLU6(), "GELU": layers.NewGELU(),
		"SiLU": layers.NewSiLU(), "SELU": layers.NewSELU(), "Mish": layers.NewMish(), "Hardswish": layers.NewHardSwish(),
		"Softplus": layers.NewSoftplus(), "Sigmoid": layers.NewSigmoid(), "Tanh": layers.NewTanh(),

		"RNN":                layers.NewRNN(3, 2),
		"RNN/relu":           layers.NewReLURNN(3, 2),
		"RNN/ragged":         ragged{layers.NewRNN(3, 2, deep...), false},
		"GRU":                layers.NewGRU(3, 2),
		"GRU/no bias":        layers.NewGRU(3, 2, layers.Stacked(2)).WithoutBias(),
		"GRU/ragged":         ragged{layers.NewGRU(3, 2, deep...), false},
		"LSTM":               layers.NewLSTM(3, 2),
		"LSTM/bidirectional": layers.NewLSTM(3, 2, layers.Bidirectional()),
		"LSTM/ragged":        ragged{layers.NewLSTM(3, 2, deep...), true},
		"Attention":          layers.NewMultiHeadAttention(4, 2),
		"Attention/causal":   layers.NewMultiHeadAttention(4, 2).WithCausalMask(),
		"Attention/across":   across{layers.NewMultiHeadAttention(4, 2)},
		"Parallel":           layers.NewParallel(1, -1, layers.NewLinear(5, 1), layers.NewLinear(5, 3)),
		"Residual":           layers.NewResidual(layers.NewLinear(3, 2)).WithSkip(layers.NewLinear(3, 2)),
		"Tied":               tied(),
	}
}

// forEachRecording gives test each layer, with PyTorch's state loaded by name.
func forEachRecording(t *testing.T, test func(t *testing.T, l layers.Layer, want recording)) {
	var recordings map[string]recording
	require.NoError(t, json.Unmarshal(torchJSON, &recordings))
	all := recordedLayers()
	require.Equal(t, slices.Sorted(maps.Keys(recordings)), slices.Sorted(maps.Keys(all)))
	for name, l := range all {
		t.Run(name, func(t *testing.T) {
			want := recordings[name]
			require.ElementsMatch(t, slices.Collect(maps.Keys(want.State)), paths(l))
			layers.Cast(l, graph.Float64)
			for _, v := range layers.Vars(l) {
				value := ops.Cast(want.State[v.Path].tensor(), v.Var.Type().DType)
				require.True(t, value.SameShape(v.Var.Value()), v.Path)
				v.Var.Set(value)
			}
			test(t, l, want)
		})
	}
}

func TestLayersMatchPyTorch(t *testing.T) {
	forEachRecording(t, func(t *testing.T, l layers.Layer, want recording) {
		var options []graph.Option
		if want.Training {
			options = append(options, graph.Training())
		}
		got := map[string]graph.Tensor{}
		_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			names, xs := []string{"x"}, []graph.Tensor{t.Watch(want.X.tensor())}
			for _, v := range layers.Vars(l) {
				if v.Trainable {
					names, xs = append(names, v.Path), append(xs, t.Read(v.Var))
				}
			}
			got["y"] = t.Keep(l.Forward(t, xs[0]))
			for i, grad := range autodiff.Grad(ops.Sum(ops.Mul(got["y"], want.Dy.tensor())), xs...) {
				got["gradient of "+names[i]] = t.Keep(grad)
			}
			return graph.Tensor{}
		}, options...)
		require.NoError(t, err)
		for _, v := range layers.Vars(l) {
			if v.Buffer {
				got[v.Path] = ops.Cast(v.Var.Value(), graph.Float64)
			}
		}
		require.Len(t, got, len(want.Results))
		for name, result := range want.Results {
			require.True(t, got[name].SameShape(result.tensor()), name)
			assert.InDeltaSlice(t, result.Values, graph.Values[float64](got[name]), 1e-10, name)
		}
	})
}

func TestForwardAllocatesNothing(t *testing.T) {
	forEachRecording(t, func(t *testing.T, l layers.Layer, want recording) {
		switch l.(type) {
		case ragged, across:
			return // they make tensors from Go slices
		}
		_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
			x := tape.Watch(want.X.tensor())
			// The tape grows a few times, which the mean rounds away.
			assert.Zero(t, testing.AllocsPerRun(200, func() { l.Forward(tape, x) }))
			return graph.Tensor{}
		})
		require.NoError(t, err)
	})
}
