package workloads_test

import (
	_ "embed"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/bench/internal/workloads"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// parityJSON is what PyTorch computed, as printed by bench/peers/record_parity.py.
//
//go:embed testdata/parity.json
var parityJSON []byte

type record struct {
	Losses64         []float64
	First32, First64 firstStep
}

type firstStep struct {
	Loss  float64
	Grads []summary
}

// A summary stands for a gradient. Every element counts in its projection onto noise.
type summary struct {
	Name             string
	Shape            []int
	Norm, Projection float64
	Samples          []float64 // evenly spaced, from the first element to the last
}

func forEachRecord(t *testing.T, test func(t *testing.T, w workloads.Workload, want record)) {
	var records map[string]record
	require.NoError(t, json.Unmarshal(parityJSON, &records))
	for _, name := range workloads.Names() {
		t.Run(name, func(t *testing.T) {
			w, err := workloads.Find(name)
			require.NoError(t, err)
			require.Contains(t, records, name)
			test(t, w, records[name])
		})
	}
}

// large names the workloads that take all their steps only with TAPIR_EXHAUSTIVE=1.
var large = map[string]bool{"unet": true, "resnet": true, "gpt": true, "lstm": true}

func TestFloat64LossesMatchPyTorch(t *testing.T) {
	forEachRecord(t, func(t *testing.T, w workloads.Workload, want record) {
		require.Len(t, want.Losses64, 20)
		if large[w.Name] && os.Getenv("TAPIR_EXHAUSTIVE") != "1" {
			want.Losses64 = want.Losses64[:3]
		}
		train := w.Trainer(prepare(w, graph.Float64))
		for step, wantLoss := range want.Losses64 {
			loss, err := train(batch(w, step, graph.Float64))
			require.NoError(t, err)
			require.InDelta(t, wantLoss, loss, 1e-8, "step %d", step)
		}
	})
}

func TestFloat64GradientsMatchPyTorch(t *testing.T) {
	forEachRecord(t, func(t *testing.T, w workloads.Workload, want record) {
		checkFirstStep(t, w, graph.Float64, want.First64, 1e-10)
	})
}

func TestFloat32GradientsMatchPyTorch(t *testing.T) {
	forEachRecord(t, func(t *testing.T, w workloads.Workload, want record) {
		tolerance := 2e-5 // the rounding of long float32 sums
		if w.Name == "unet" || w.Name == "resnet" {
			// Of their millions of ReLU inputs, some are within rounding of zero. PyTorch's own gradients
			// move by 4e-3 of their norm when the weights move by 1e-7, so the close check is the float64 one.
			tolerance = 2e-2
		}
		checkFirstStep(t, w, graph.Float32, want.First32, tolerance)
	})
}

func checkFirstStep(t *testing.T, w workloads.Workload, d graph.DType, want firstStep, tolerance float64) {
	model := prepare(w, d)
	vars := slices.DeleteFunc(layers.Vars(model), func(v layers.NamedVar) bool { return !v.Trainable })
	x, y := batch(w, 0, d)
	var grads []graph.Tensor
	loss, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		var params []graph.Tensor
		for _, v := range vars {
			params = append(params, t.Read(v.Var))
		}
		loss := w.Loss(model.Forward(t, x), y)
		for _, grad := range autodiff.Grad(loss, params...) {
			grads = append(grads, t.Keep(grad))
		}
		return loss
	}, graph.Training())
	require.NoError(t, err)
	assert.InEpsilon(t, want.Loss, loss.Item(), min(tolerance, 1e-6))
	require.Len(t, grads, len(want.Grads))
	for i, wantGrad := range want.Grads {
		require.Equal(t, wantGrad.Name, vars[i].Path)
		require.Equal(t, wantGrad.Shape, grads[i].Shape())
		checkGradient(t, wantGrad, graph.Values[float64](ops.Cast(grads[i], graph.Float64)), i, tolerance)
	}
}

// checkGradient takes a tolerance that is relative to the gradient's own scale.
func checkGradient(t *testing.T, want summary, grad []float64, seed int, tolerance float64) {
	var squares, projection, largest float64
	for i, g := range grad {
		squares, projection, largest = squares+g*g, projection+g*noise(seed, i), max(largest, math.Abs(g))
	}
	assert.InEpsilon(t, want.Norm, math.Sqrt(squares), tolerance, want.Name)
	assert.InDelta(t, want.Projection, projection, tolerance*want.Norm, want.Name)
	for i, sample := range want.Samples {
		assert.InDelta(t, sample, grad[i*(len(grad)-1)/(len(want.Samples)-1)], tolerance*largest, want.Name)
	}
}

// noise returns element i of the recording script's sequence for a seed, in [-1, 1).
func noise(seed, i int) float64 {
	z := (uint64(i) + uint64(seed)<<32) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return float64(z>>40)/(1<<23) - 1
}

// noiseTensor returns f of the noise for a seed, cast to d.
func noiseTensor(seed int, d graph.DType, shape []int, f func(float64) float64) graph.Tensor {
	values := make([]float64, graph.Type{Shape: shape}.Len())
	for i := range values {
		values[i] = f(noise(seed, i))
	}
	return ops.Cast(graph.New(values, shape...), d)
}

// prepare returns a workload's model with the recording's weights, and without dropout.
func prepare(w workloads.Workload, d graph.DType) layers.Layer {
	model := w.NewModel()
	layers.Cast(model, d)
	if chain, ok := model.(*layers.Sequential); ok {
		for _, l := range chain.Layers {
			if dropout, ok := l.(*layers.Dropout); ok {
				dropout.P = 0
			}
		}
	}
	for seed, v := range layers.Params(model) {
		of := v.Type()
		inputs := of.Len()
		if len(of.Shape) > 1 {
			inputs /= of.Shape[0]
		}
		scale := 1 / math.Sqrt(float64(inputs))
		v.Set(noiseTensor(seed, d, of.Shape, func(u float64) float64 { return u * scale }))
	}
	return model
}

func batch(w workloads.Workload, step int, d graph.DType) (x, y graph.Tensor) {
	fill := func(seed int, data workloads.Data) graph.Tensor {
		if data.Classes == 0 {
			return noiseTensor(seed, d, data.Shape, func(u float64) float64 { return u })
		}
		return noiseTensor(seed, graph.Int64, data.Shape, func(u float64) float64 { return (u + 1) / 2 * float64(data.Classes) })
	}
	const firstSeed = 1000
	return fill(firstSeed+2*step, w.Input), fill(firstSeed+2*step+1, w.Target)
}
