package weights_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/formats/internal/filetest"
	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

type tensors = map[string]graph.Tensor

type net struct{ Body, Head *layers.Linear }

func newNet(classes int) *net { return &net{layers.NewLinear(2, 3), layers.NewLinear(3, classes)} }

// A model for 10 classes gives its body to one for 2.
func Example() {
	folder, err := os.MkdirTemp("", "weights")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "model.pt")
	if err := weights.Save(path, newNet(10)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(weights.Load(path, newNet(2), weights.Partial()))
	// Output: loaded 2; mismatched head.bias, head.weight <nil>
}

func tiedModel() *layers.Sequential {
	tied := layers.NewLinear(2, 2)
	return layers.NewSequential(tied, layers.NewBatchNorm(2), tied)
}

func stateOf(model any) tensors {
	state := tensors{}
	for _, v := range layers.Vars(model) {
		state[v.Path] = v.Var.Value()
	}
	return state
}

// streams is a file system whose files cannot seek, like those of a zip archive.
type streams struct{ files fs.FS }

func (s streams) Open(name string) (fs.File, error) {
	f, err := s.files.Open(name)
	return struct{ fs.File }{f}, err
}

func TestEveryFormatRoundTrips(t *testing.T) {
	for _, name := range []string{"m.safetensors", "m.safetensors.index.json", "m.pt", "m.bin", "m.npz"} {
		folder, saved, fromPath, fromFS := t.TempDir(), tiedModel(), tiedModel(), tiedModel()
		require.NoError(t, weights.Save(filepath.Join(folder, name), saved))
		report, err := weights.Load(filepath.Join(folder, name), fromPath)
		require.NoError(t, err)
		assert.Equal(t, "loaded 7", report.String())
		filetest.Same(t, stateOf(saved), stateOf(fromPath))
		_, err = weights.LoadFS(streams{os.DirFS(folder)}, name, fromFS)
		require.NoError(t, err)
		filetest.Same(t, stateOf(saved), stateOf(fromFS))
	}
}

func TestLoneTensorIsNamedAfterItsFile(t *testing.T) {
	path, model := filepath.Join(t.TempDir(), "head.bias.npy"), newNet(2)
	require.NoError(t, weights.WriteFile(path, tensors{"x": graph.New([]float64{0.5, 2})}))
	report, err := weights.Load(path, model, weights.Partial())
	require.NoError(t, err)
	assert.Equal(t, []string{"head.bias"}, report.Loaded)
	assert.Equal(t, []float32{0.5, 2}, graph.Values[float32](model.Head.Bias.Value()), "floats are converted")
}

func TestLoadsTheModelOfACheckpoint(t *testing.T) {
	path, saved, model := filepath.Join(t.TempDir(), "run"), newNet(2), newNet(2)
	require.NoError(t, checkpoint.Save(path, saved, optim.NewAdam(layers.Params(saved), 1)))
	_, err := weights.Load(path, model, weights.Partial())
	require.NoError(t, err)
	filetest.Same(t, stateOf(saved), stateOf(model))
}

func TestRenamingAndPartialLoads(t *testing.T) {
	model := newNet(2)
	before := stateOf(model)
	file := tensors{
		"model.fc1.weight": ops.Zeros(graph.BFloat16, 3, 2), "model.fc1.bias": ops.Zeros(graph.Int64, 3),
		"model.fc2.weight": ops.Zeros(graph.Float16, 9, 3), "model.fc3.bias": graph.Scalar(1), "models": graph.Scalar(1),
	}
	options := []weights.Option{weights.Under("model"), weights.Rename(strings.NewReplacer("fc1", "body", "fc2", "head").Replace)}
	want := weights.Report{
		Missing: []string{"head.bias"}, Mismatched: []string{"body.bias", "head.weight"},
		Extra: []string{"fc3.bias"}, Skipped: []string{"models"},
	}
	report, err := weights.Set(model, file, options...)
	assert.EqualError(t, err, `the weights do not fit the model:
tensor "body.bias" is int64[3], not float32[3]
missing tensor "head.bias"
tensor "head.weight" is float16[9 3], not float32[2 3]
extra tensor "fc3.bias"`)
	assert.Equal(t, want, report)
	filetest.Same(t, before, stateOf(model))

	report, err = weights.Set(model, file, append(options, weights.Partial())...)
	require.NoError(t, err)
	want.Loaded, before["body.weight"] = []string{"body.weight"}, ops.Zeros(graph.Float32, 3, 2)
	assert.Equal(t, want, report)
	filetest.Same(t, before, stateOf(model))
	assert.Len(t, file, 5, "the caller's map is unchanged")
}

func TestSetRefuses(t *testing.T) {
	model := tiedModel()
	before, a, b := stateOf(model), graph.New([]float32{1, 2}), graph.New([]float32{3, 4})
	refuses := func(want string, model any, file tensors, options ...weights.Option) {
		_, err := weights.Set(model, file, append(options, weights.Partial())...)
		assert.ErrorContains(t, err, want)
	}
	refuses("the model ties them", model, tensors{"0.bias": a, "2.bias": b, "1.bias": a})
	refuses("do not fit", model, tensors{"other": a})
	refuses("zero Tensor", model, tensors{"0.bias": a, "1.bias": {}})
	refuses("both", model, tensors{"a": a, "b": b}, weights.Rename(func(string) string { return "0.bias" }))
	refuses("no variables", nil, tensors{"0.bias": a})
	filetest.Same(t, before, stateOf(model))
}

func TestSaveRepeatsNestedTies(t *testing.T) {
	type block struct {
		A, B   *graph.Var
		Parent any
	}
	v, path := graph.NewVar(graph.Scalar(1)), filepath.Join(t.TempDir(), "m.npz")
	model := map[string]any{"c": v}
	shared := &block{v, v, model}
	model["x"], model["y"] = shared, shared
	require.NoError(t, weights.Save(path, model))
	f, err := weights.ReadFile(path)
	require.NoError(t, err)
	one := v.Value()
	filetest.Same(t, tensors{"c": one, "x.a": one, "x.b": one, "y.a": one, "y.b": one}, f.Tensors)
}

func TestFileErrors(t *testing.T) {
	files := fstest.MapFS{
		"text": {Data: []byte("not weights at all")}, "pointer": {Data: []byte("version https://git-lfs")},
		"empty": {}, "cut": {Data: []byte("PK\x03\x04\x00\x00\x00\x00\x00")}, "folder/file": {},
	}
	for name, want := range map[string]string{
		"text": "not a safetensors, PyTorch or NumPy file", "pointer": "Git LFS", "empty": "truncated", "cut": "truncated",
		"folder": "not a regular file", "lost": "does not exist",
	} {
		_, err := weights.ReadFS(files, name)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, name)
	}
	folder := t.TempDir()
	assert.ErrorContains(t, weights.Save(filepath.Join(folder, "m.h5"), newNet(1)), "must end in")
	assert.ErrorContains(t, weights.Save(filepath.Join(folder, "m.npy"), newNet(1)), "holds one tensor")
	assert.ErrorContains(t, weights.WriteFile(filepath.Join(folder, "m.npz"), tensors{"x": ops.Zeros(graph.BFloat16)}), "bfloat16")
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"x.npy", "x.npz", "x.pt", "x.safetensors"} {
		path := filepath.Join(f.TempDir(), name)
		require.NoError(f, weights.WriteFile(path, tensors{"x": graph.New([]float32{1, 2})}))
		f.Add(filetest.Bytes(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := weights.Read(bytes.NewReader(data), int64(len(data))); err == nil {
			for _, x := range file.Tensors {
				require.Less(t, len(x.Bytes()), 32<<20+100*len(data))
			}
		}
	})
}

func TestAnElementThatOverflowsItsVariableIsAnError(t *testing.T) {
	v := graph.NewVar(ops.Zeros(graph.Float16, 2))
	model := map[string]*graph.Var{"w": v}
	for _, d := range []graph.DType{graph.BFloat16, graph.Float32, graph.Float64} {
		_, err := weights.Set(model, map[string]graph.Tensor{"w": ops.Cast(graph.New([]float32{1, 70000}), d)})
		require.ErrorContains(t, err, `tensor "w" has values that are too large for float16`)
		assert.Zero(t, ops.Sum(v.Value()).Item())
	}
	extremes := []float64{65504, math.Inf(-1)}
	_, err := weights.Set(model, map[string]graph.Tensor{"w": graph.New(extremes)})
	require.NoError(t, err)
	assert.Equal(t, extremes, graph.Values[float64](ops.Cast(v.Value(), graph.Float64)))
}
