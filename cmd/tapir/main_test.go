package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/formats/npy"
	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// inFolder moves to a new folder with model.onnx (see testdata/write_model.py), its inputs, and run.pt.
func inFolder(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata")))
	t.Chdir(folder)
	require.NoError(t, npy.WriteFile("x.npy", graph.New([]float32{1, 10}, 1, 2)))
	require.NoError(t, npy.WriteFile("shift.npy", graph.Scalar(float32(0.5))))
	require.NoError(t, weights.WriteFile("run.pt", map[string]graph.Tensor{
		"model.weight": graph.New([]float64{1, 2}), "model.count": graph.Scalar(3), "new\nline": ops.Zeros(graph.Uint8, 1e6),
	}))
}

// tapir returns all that a command line prints, having checked its exit status.
func tapir(t *testing.T, status int, line string) string {
	var out strings.Builder
	require.Equal(t, status, execute(strings.Fields(line), &out, &out), "%s: %s", line, &out)
	return out.String()
}

func printed(t *testing.T, path string) string {
	f, err := weights.ReadFile(path)
	require.NoError(t, err)
	return fmt.Sprint(f.Tensors)
}

func TestRun(t *testing.T) {
	inFolder(t)
	tapir(t, 0, "run -out new/folder model.onnx x.npy shift.npy")
	assert.Equal(t, "map[0:[[31 42]]]", printed(t, "new/folder/0.npy"))
	assert.Equal(t, "map[1:[[31.5 42.5]]]", printed(t, "new/folder/1.npy"))
}

func TestRunMatchesAPublicModel(t *testing.T) {
	if os.Getenv("TAPIR_TESTDATA") == "" {
		t.Skip("TAPIR_TESTDATA is not set")
	}
	out := t.TempDir()
	t.Chdir(filepath.Join(os.Getenv("TAPIR_TESTDATA"), "models", "mnist-12"))
	require.Zero(t, execute([]string{"run", "-out", out, "model.onnx", "input_0.npy"}, t.Output(), t.Output()))
	want, err := npy.ReadFile("output_0.npy")
	require.NoError(t, err)
	got, err := npy.ReadFile(filepath.Join(out, "0.npy"))
	require.NoError(t, err)
	assert.InDeltaSlice(t, graph.Values[float32](want), graph.Values[float32](got), 1e-4)
}

func TestInspect(t *testing.T) {
	inFolder(t)
	assert.Equal(t, `model.onnx: onnx, tensors 1, elements 4, bytes 16
  input     x         float32[batch 2]
  input     shift     float32[]
  output    product   float32[batch 2]
  output    total     float32[batch 2]
  operator  Add       1
  operator  MatMul    1
  tensor    weight    float32[2 2]
  value     opset     17
  value     producer  test
run.pt: pt, tensors 3, elements 1000003, bytes 1000024
  tensor  model.count   int64[]
  tensor  model.weight  float64[2]
  tensor  "new\nline"   uint8[1000000]
`, tapir(t, 0, "inspect model.onnx run.pt"))
	assert.Contains(t, tapir(t, 1, "inspect lost.pt x.npy"), "float32[1 2]", "it goes on after a failure")
}

func TestConvert(t *testing.T) {
	inFolder(t)
	tapir(t, 0, "convert -under model -dtype bfloat16 run.pt m.safetensors")
	assert.Equal(t, "map[count:3 weight:[1 2]]", printed(t, "m.safetensors"))
	assert.Regexp(t, `count +int64(?s:.*)weight +bfloat16`, tapir(t, 0, "inspect m.safetensors"))
	tapir(t, 0, "convert model.onnx m.npz")
	assert.Equal(t, "map[weight:[[1 2]\n [3 4]]]", printed(t, "m.npz"))
	tapir(t, 0, "convert -shard 1 run.pt m.safetensors.index.json")
	assert.FileExists(t, "m-00002-of-00002.safetensors")
	assert.Equal(t, printed(t, "run.pt"), printed(t, "m.safetensors.index.json"))
}

func TestNoCommandDestroysItsInput(t *testing.T) {
	inFolder(t)
	before := printed(t, "run.pt")
	assert.Contains(t, tapir(t, 1, "convert -under model run.pt run.pt"), "add -force")
	assert.Equal(t, before, printed(t, "run.pt"))
	tapir(t, 0, "convert -force -under model run.pt run.pt")
	assert.Equal(t, "map[count:3 weight:[1 2]]", printed(t, "run.pt"))

	for range 2 {
		tapir(t, 0, "run -out o model.onnx x.npy shift.npy")
	}
	assert.Contains(t, tapir(t, 1, "run -out o model.onnx ./o/1.npy shift.npy"), "would replace the input")
	assert.Equal(t, "map[0:[[31 42]]]", printed(t, "o/0.npy"))
}

func TestConvertRefusesToOverflow(t *testing.T) {
	inFolder(t)
	require.NoError(t, npy.WriteFile("large.npy", graph.New([]float32{1, 70000}))) // float16 ends at 65504
	require.NoError(t, npy.WriteFile("mask.npy", graph.New([]float64{0, math.Inf(-1)})))
	assert.Contains(t, tapir(t, 1, "convert -dtype float16 large.npy half.npy"), `"large" has values that are too large for float16`)
	tapir(t, 0, "convert -dtype float16 mask.npy half.npy")
}

func TestProfile(t *testing.T) {
	inFolder(t)
	assert.Contains(t, tapir(t, 0, "profile -size 37 -runs 2 model.onnx"), "MatMul")
	records, err := os.ReadFile("out/profile/records.csv")
	require.NoError(t, err)
	assert.Contains(t, string(records), "float32[37 2]")
	assert.FileExists(t, "out/profile/report.html")
}

func TestDevices(t *testing.T) {
	assert.Regexp(t, `(?m)^cpu\b(?s:.*)^reference\b`, tapir(t, 0, "devices"))
}

func TestMistakes(t *testing.T) {
	inFolder(t)
	for _, line := range []string{
		"", "fly", "inspect", "run model.onnx", "run -out", "convert run.pt", "convert -dtype int8 run.pt m.pt", "devices cpu",
		"profile", "profile -runs 0 model.onnx",
	} {
		assert.Contains(t, tapir(t, 2, line), "usage:")
	}
	assert.Contains(t, tapir(t, 0, "help"), "tapir run -out DIR")
	assert.Contains(t, tapir(t, 0, "convert -h"), "-under")
	for line, want := range map[string]string{
		"run -out o model.onnx x.npy":           "shift: float32[]",
		"run -out o model.onnx shift.npy x.npy": "float32[batch 2]",
		"run -out o model.onnx x.npy run.pt":    "run.pt",
		"run -out o run.pt":                     "run.pt",
		"profile -out o model.onnx x.npy":       "shift: float32[]",
		"convert run.pt o.h5":                   "must end in",
		"convert -shard 1 run.pt o.pt":          "ends in",
		"convert -under other run.pt o.pt":      "no tensors",
	} {
		assert.Contains(t, tapir(t, 1, line), want, line)
	}
	assert.NoDirExists(t, "o")
}
