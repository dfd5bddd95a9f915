package onnx_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/formats/internal/filetest"
	"github.com/tapir/tapir/formats/npy"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

type pass = func(t *graph.Tape, in []graph.Tensor) []graph.Tensor

// An exported is a file, and what it must give for some inputs.
type exported struct {
	file         []byte
	inputs, want []graph.Tensor
}

func evaluate(t testing.TB, f pass, inputs []graph.Tensor, options ...graph.Option) (outputs []graph.Tensor) {
	_, err := graph.Run(func(tape *graph.Tape) graph.Tensor {
		var in []graph.Tensor
		for _, x := range inputs {
			in = append(in, tape.Watch(x))
		}
		outputs = f(tape, in)
		for _, y := range outputs {
			tape.Keep(y)
		}
		return graph.Tensor{}
	}, options...)
	require.NoError(t, err)
	return outputs
}

func forward(layer layers.Layer) pass {
	return func(t *graph.Tape, in []graph.Tensor) []graph.Tensor { return []graph.Tensor{layer.Forward(t, in[0])} }
}

func randn(shape ...int) graph.Tensor { return ops.Randn(nil, graph.Float32, shape...) }

func read(t testing.TB, file []byte) *onnx.Model {
	m, err := onnx.Read(bytes.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	return m
}

// everyOp exports each case of the table of ops, but those that draw, assign, read elements or call Go.
func everyOp(t *testing.T, define func(opcases.Case, []graph.Tensor) []graph.Tensor) map[string]exported {
	all := map[string]exported{}
	for _, group := range opcases.Groups() {
		for _, c := range opcases.Cases(group) {
			if c.Random || c.Assigns {
				continue
			}
			f := func(_ *graph.Tape, in []graph.Tensor) []graph.Tensor { return define(c, in) }
			inputs := c.Tensors(35, graph.Float32)
			var file bytes.Buffer
			err := onnx.ExportFunc(&file, nil, f, inputs, onnx.FixedShapes())
			reads := strings.HasPrefix(c.Name, "Nonzero") || strings.HasPrefix(c.Name, "MaskedSelect")
			if err != nil && (group == "factorization" || reads) {
				assert.Regexp(t, "it calls Go code|elements cannot be read", err.Error())
			} else if assert.NoError(t, err, c.Name) {
				all[c.Name] = exported{file.Bytes(), inputs, evaluate(t, f, inputs)}
			}
		}
	}
	return all
}

func results(c opcases.Case, in []graph.Tensor) []graph.Tensor { return c.Op(in) }

func withGradients(c opcases.Case, in []graph.Tensor) []graph.Tensor {
	out := c.Op(in)
	if y := out[0]; y.DType().IsFloat() {
		for _, place := range c.Differentiated(35) {
			out = append(out, autodiff.Grad(ops.Add(ops.Sum(y), ops.Sum(in[place])), in[place])...)
		}
	}
	return out
}

// everyModel exports models with a dynamic batch, and gives each other batch sizes than it was recorded at.
func everyModel(t *testing.T) map[string]exported {
	graph.Seed(1)
	convolutional := layers.NewSequential(
		layers.NewConv2D(2, 4, 3, ops.Padding(1), ops.Groups(2)), layers.NewBatchNorm(4), layers.NewReLU(),
		layers.NewMaxPool(2), layers.NewDropout(0.5), layers.NewFlatten(), layers.NewLinear(36, 7), layers.NewLayerNorm(7),
	)
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor { return convolutional.Forward(t, randn(5, 2, 6, 6)) }, graph.Training())
	require.NoError(t, err)
	block, lstm := layers.NewTransformerBlock(8, 2).WithCausalMask(), layers.NewLSTM(3, 7)
	all := map[string]exported{}
	for name, c := range map[string]struct {
		model any
		f     pass
		shape []int
	}{
		"convolutional": {convolutional, forward(convolutional), []int{2, 6, 6}},
		"transformer":   {block, forward(block), []int{7, 8}},
		"lstm":          {lstm, forward(lstm), []int{4, 3}},
		"gradient": {convolutional, func(t *graph.Tape, in []graph.Tensor) []graph.Tensor {
			return autodiff.Grad(ops.Sum(ops.Sin(convolutional.Forward(t, ops.SliceStep(in[0], 3, 1, 12, 2)))), in[0])
		}, []int{2, 6, 12}},
		"across the batch": {nil, func(_ *graph.Tape, in []graph.Tensor) []graph.Tensor {
			x, batch := in[0], in[0].Dim(0)
			return []graph.Tensor{
				ops.Div(ops.Sum(x, 0), batch), ops.Einsum("ik,jk->ij", x, x), ops.Concat(0, x, ops.Ones(graph.Float32, batch+1, 7)),
				ops.IndexSelect(x, 0, ops.Arange(graph.Int64, 0, batch, 1)), ops.Reshape(x, 7, batch), ops.Select(x, 0, -1), x,
			}
		}, []int{7}},
	} {
		var file bytes.Buffer
		require.NoError(t, onnx.ExportFunc(&file, c.model, c.f, []graph.Tensor{randn(append([]int{1}, c.shape...)...)}), name)
		for _, batch := range []int{1, 4} {
			inputs := []graph.Tensor{randn(append([]int{batch}, c.shape...)...)}
			all[fmt.Sprint(name, "/", batch)] = exported{file.Bytes(), inputs, evaluate(t, c.f, inputs)}
		}
	}
	return all
}

func (e exported) check(t *testing.T, got []graph.Tensor) {
	require.Len(t, got, len(e.want))
	for i, want := range e.want {
		requireClose(t, want, got[i], 1e-4, 1e-5)
	}
}

func TestExportsComeBack(t *testing.T) {
	for _, all := range []map[string]exported{everyOp(t, withGradients), everyModel(t)} {
		for name, e := range all {
			t.Run(name, func(t *testing.T) {
				got, err := read(t, e.file).Run(e.inputs...)
				require.NoError(t, err)
				e.check(t, got)
			})
		}
	}
}

func TestExportsInONNXRuntime(t *testing.T) {
	filetest.Python(t, "-c", "")
	all, root, folders := everyOp(t, results), t.TempDir(), map[string]string{}
	maps.Copy(all, everyModel(t))
	maps.DeleteFunc(all, func(_ string, e exported) bool { // NumPy has no bfloat16
		return slices.ContainsFunc(slices.Concat(e.inputs, e.want), func(x graph.Tensor) bool { return x.DType() == graph.BFloat16 })
	})
	for _, name := range []string{ // ONNX leaves open what these do with NaN, -Inf and 0⁻¹
		"ArgMin/special", "Erf/special", "Max/special", "Min/special", "Sort/special", "Sort/special descending", "MaxPool/-Inf",
		"Pow/negative integer exponent",
	} {
		require.Contains(t, all, name)
		delete(all, name)
	}
	for name, e := range all {
		folders[name] = filepath.Join(root, fmt.Sprint(len(folders)))
		require.NoError(t, os.Mkdir(folders[name], 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folders[name], "model.onnx"), e.file, 0o600))
		for i, x := range e.inputs {
			require.NoError(t, npy.WriteFile(filepath.Join(folders[name], fmt.Sprintf("input_%d.npy", i)), x))
		}
	}
	failures := map[string]string{}
	printed := filetest.Python(t, slices.AppendSeq([]string{"testdata/run.py"}, maps.Values(folders))...)
	for line := range strings.Lines(string(printed)) {
		folder, cause, _ := strings.Cut(line, " ")
		failures[folder] = cause
	}
	for name, e := range all {
		t.Run(name, func(t *testing.T) {
			require.Empty(t, failures[folders[name]])
			e.check(t, arrays(t, folders[name], "output", len(e.want)))
		})
	}
}

func TestExportKeepsNamesAndOperators(t *testing.T) {
	model := layers.NewSequential(layers.NewConv2D(1, 2, 3), layers.NewBatchNorm(2), layers.NewMaxPool(2))
	path := filepath.Join(t.TempDir(), "model.onnx")
	require.NoError(t, onnx.Save(path, model, randn(1, 1, 6, 6), onnx.InputNames("image"), onnx.OutputNames("map")))
	m, err := onnx.Load(path)
	require.NoError(t, err)
	assert.Equal(t, "[image: float32[batch 1 6 6]] [map: float32[batch 2 2 2]]", fmt.Sprint(m.Inputs, m.Outputs))
	assert.Equal(t, map[string]int{"Conv": 1, "BatchNormalization": 1, "MaxPool": 1, "Identity": 1}, m.Operators)
	assert.ElementsMatch(t, []string{"0.weight", "0.bias", "1.weight", "1.bias"}, slices.Collect(maps.Keys(m.Weights)))
	assert.ElementsMatch(t, []string{"1.running_mean", "1.running_var"}, slices.Collect(maps.Keys(m.Buffers)))
}

func TestBatchAxes(t *testing.T) {
	f := func(_ *graph.Tape, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{ops.Flatten(ops.Add(in[0], in[1]), 1)}
	}
	var file bytes.Buffer
	require.NoError(t, onnx.ExportFunc(&file, nil, f, []graph.Tensor{randn(3), randn(5, 2, 3)}, onnx.BatchAxes(onnx.NoBatch, 1)))
	inputs := []graph.Tensor{randn(3), randn(5, 9, 3)}
	got, err := read(t, file.Bytes()).Run(inputs...)
	require.NoError(t, err)
	exported{want: evaluate(t, f, inputs)}.check(t, got)
	assert.ErrorContains(t, onnx.ExportFunc(io.Discard, nil, f, inputs), "use BatchAxes")
}

func TestExportNamesWhatFails(t *testing.T) {
	for want, f := range map[string]func(t *graph.Tape, x graph.Tensor) graph.Tensor{
		"dynamic at Mul: a number": func(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Mul(x, 1/float64(x.Dim(0))) },
		"dynamic at Stack":         func(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Stack(0, ops.Unbind(x, 0)...) },
		"batch size 7, Reshape":    func(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Reshape(x, 6) },
		"it draws random numbers":  func(t *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Rand(t, graph.Float32, 2) },
		"elements cannot be read":  func(_ *graph.Tape, x graph.Tensor) graph.Tensor { return ops.Add(x, ops.Sum(x).Item()) },
	} {
		err := onnx.ExportFunc(io.Discard, nil, func(t *graph.Tape, in []graph.Tensor) []graph.Tensor {
			return []graph.Tensor{f(t, in[0])}
		}, []graph.Tensor{randn(2, 3)})
		assert.ErrorContains(t, err, want)
	}
}

func TestAnImportedModelExportsWhole(t *testing.T) {
	norm, x := layers.NewBatchNorm(3), randn(2, 3, 4)
	norm.RunningMean.Set(randn(3))
	both := func(t *graph.Tape, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{norm.Forward(t, in[0]), ops.Neg(in[0])}
	}
	var first, second bytes.Buffer
	require.NoError(t, onnx.ExportFunc(&first, norm, both, []graph.Tensor{x}))
	require.NoError(t, onnx.Export(&second, read(t, first.Bytes()), x))
	again := read(t, second.Bytes())
	assert.Len(t, again.Buffers, 2, "the statistics are still not trained")
	got := evaluate(t, func(t *graph.Tape, in []graph.Tensor) []graph.Tensor { return again.Apply(t, in...) }, []graph.Tensor{x})
	require.Len(t, got, 2)
	exported{want: evaluate(t, both, []graph.Tensor{x})}.check(t, got)
}

func TestASliceThatCutsOnlyLargeBatchesIsNotDynamic(t *testing.T) {
	head := &layers.Activation{Name: "Head", Func: func(x graph.Tensor) graph.Tensor { return ops.Slice(x, 0, 0, 64) }}
	assert.ErrorContains(t, onnx.Export(io.Discard, head, randn(2, 3)), "FixedShapes")
}
