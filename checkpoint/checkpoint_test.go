package checkpoint_test

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/formats/safetensors"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

type variables = map[string]*graph.Var

func vector[T graph.Element](values ...T) *graph.Var { return graph.NewVar(graph.New(values)) }

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "run.safetensors") }

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func decode(t *testing.T, path string) safetensors.File {
	f, err := safetensors.Decode(read(t, path))
	require.NoError(t, err)
	return f
}

func write(t *testing.T, path string, f safetensors.File) {
	var b bytes.Buffer
	require.NoError(t, safetensors.Encode(&b, f))
	require.NoError(t, os.WriteFile(path, b.Bytes(), 0o666))
}

// saved returns the bytes of the parts' checkpoint, which stand for all of their state.
func saved(t *testing.T, parts ...any) []byte {
	path := tempPath(t)
	require.NoError(t, checkpoint.Save(path, parts...))
	return read(t, path)
}

func stepOnSquares(t *testing.T, opt *optim.Optimizer, w *graph.Var) {
	_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Mul(t.Read(w), t.Read(w))) })
	assert.NoError(t, err)
}

func TestAdamGoesOn(t *testing.T) {
	path, w, loaded := tempPath(t), vector(1.0, -2.0), vector(0.0, 0.0)
	opt, resumed := optim.NewAdam([]*graph.Var{w}, 0.1), optim.NewAdam([]*graph.Var{loaded}, 0.1)
	stepOnSquares(t, opt, w)
	stepOnSquares(t, opt, w)
	require.NoError(t, checkpoint.Save(path, variables{"w": w}, opt))
	require.NoError(t, checkpoint.Load(path, resumed, variables{"w": loaded}))
	stepOnSquares(t, opt, w)
	stepOnSquares(t, resumed, loaded)
	assert.Equal(t, w.Value().Bytes(), loaded.Value().Bytes())
	assert.InDeltaSlice(t, []float64{0.7015862729460302, -1.700623392046465}, graph.Values[float64](loaded.Value()), 1e-15)
}

func TestRunningStatisticsAreKept(t *testing.T) {
	path, norm, loaded := tempPath(t), layers.NewBatchNorm(1), layers.NewBatchNorm(1)
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		return norm.Forward(t, graph.New([]float32{1, 2, 6}, 3, 1))
	}, graph.Training())
	require.NoError(t, err)
	require.NoError(t, checkpoint.Save(path, norm))
	require.NoError(t, checkpoint.Load(path, loaded))
	y, err := graph.Run(func(t *graph.Tape) graph.Tensor { return loaded.Forward(t, graph.New([]float32{4}, 1, 1)) })
	require.NoError(t, err)
	assert.InDelta(t, 2.925098, y.Item(), 1e-6)
	assert.Contains(t, decode(t, path).Tensors, "running_var")
}

func TestDefaultStreamIsKept(t *testing.T) {
	path, model := tempPath(t), variables{"w": vector(1.0)}
	graph.Seed(7)
	graph.NextSeed()
	require.NoError(t, checkpoint.Save(path, model))
	want := graph.NextSeed()
	graph.Seed(8)
	require.NoError(t, checkpoint.Load(path, model))
	assert.Equal(t, want, graph.NextSeed())
}

func TestModelAlone(t *testing.T) {
	path, model, loaded := tempPath(t), variables{"w": vector(1.0)}, variables{"w": vector(0.0)}
	opt := optim.NewAdam(layers.Params(model), 0.1)
	require.NoError(t, checkpoint.Save(path, model, opt, graph.NewStream(1)))
	graph.Seed(8)
	want := graph.NextSeed()
	graph.Seed(8)
	require.NoError(t, checkpoint.Load(path, loaded))
	assert.Equal(t, 1.0, loaded["w"].Value().Item())
	assert.Equal(t, want, graph.NextSeed())
	assert.ErrorContains(t, checkpoint.Load(path, model, opt), `extra tensor "stream/`, "a resumed run needs every part")
}

func TestTwoModels(t *testing.T) {
	path, a, b := tempPath(t), variables{"w": vector(1.0)}, variables{"w": vector(2.0)}
	require.NoError(t, checkpoint.Save(path, a, b))
	assert.Equal(t, 2.0, decode(t, path).Tensors["model2/w"].Item())
	require.NoError(t, checkpoint.Load(path, b, a))
	assert.Equal(t, []float64{2, 1}, []float64{a["w"].Value().Item(), b["w"].Value().Item()})
}

func TestParametersOutsideTheModel(t *testing.T) {
	build := func() (model []*graph.Var, temperature *graph.Var, opt *optim.Optimizer) {
		model, temperature = []*graph.Var{vector[float32](1)}, vector[float32](2)
		return model, temperature, optim.NewSGD([]*graph.Var{model[0], temperature}, 0.25)
	}
	model, temperature, opt := build()
	stepOnSquares(t, opt, temperature)
	file := saved(t, model, opt)

	model, temperature, opt = build()
	require.NoError(t, checkpoint.Decode(file, model))
	assert.Equal(t, []float32{2}, graph.Values[float32](temperature.Value()))
	require.NoError(t, checkpoint.Decode(file, model, opt))
	assert.Equal(t, []float32{1}, graph.Values[float32](temperature.Value()))

	type optimizer struct{ graph.Stateful } // it hides the parameters, as early releases did
	temperature.Set(graph.New([]float32{3}))
	require.NoError(t, checkpoint.Decode(saved(t, model, &optimizer{opt}), model, opt))
	assert.Equal(t, []float32{3}, graph.Values[float32](temperature.Value()))
}

func TestSaveInsideAStep(t *testing.T) {
	w := vector[float32](1)
	opt := optim.NewSGD([]*graph.Var{w}, 0.25)
	_, err := opt.Step(func(tape *graph.Tape) graph.Tensor {
		assert.ErrorContains(t, checkpoint.Save(tempPath(t), opt), "inside")
		return ops.Sum(tape.Read(w))
	})
	require.NoError(t, err)
}

func TestFileOfAnotherProgram(t *testing.T) {
	path, model := tempPath(t), variables{"w": vector(0.0)}
	write(t, path, safetensors.File{Tensors: map[string]graph.Tensor{"w": graph.New([]float64{3})}})
	require.NoError(t, checkpoint.Load(path, model))
	assert.Equal(t, 3.0, model["w"].Value().Item())
}

func TestTiedVariablesLoadUnderAnyName(t *testing.T) {
	w, path := vector(0.0), tempPath(t)
	block := variables{"a": w, "b": w}
	model := []any{block, block}
	load := func(values map[string]float64) error {
		f := safetensors.File{Tensors: map[string]graph.Tensor{}}
		for name, v := range values {
			f.Tensors[name] = graph.New([]float64{v})
		}
		write(t, path, f)
		return checkpoint.Load(path, model)
	}
	require.NoError(t, load(map[string]float64{"0.a": 1, "0.b": 1, "1.a": 1, "1.b": 1}))
	assert.Equal(t, 1.0, w.Value().Item())
	require.NoError(t, load(map[string]float64{"1.b": 2}))
	assert.ErrorContains(t, load(map[string]float64{"0.a": 3, "1.b": 4}), `"0.a" and "1.b" differ, but the model ties them`)
	assert.ErrorContains(t, load(map[string]float64{"0.a": 3, "1.c": 3}), `extra tensor "1.c"`)
	assert.Equal(t, 2.0, w.Value().Item())
}

func TestGradientsTakeRoomOnlyWhileTheyWait(t *testing.T) {
	path, w := tempPath(t), vector(1.0, -2.0)
	model, opt := variables{"w": w}, optim.NewAdam([]*graph.Var{w}, 0.1)
	require.NoError(t, checkpoint.Save(path, model, opt))
	assert.Equal(t, []int{0, 2}, decode(t, path).Tensors["optimizer/params.0.grad"].Shape())

	_, err := opt.Accumulate(1, func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Square(t.Read(w))) })
	require.NoError(t, err)
	waiting := tempPath(t)
	require.NoError(t, checkpoint.Save(waiting, model, opt))
	require.NoError(t, checkpoint.Load(path, model, opt))
	assert.False(t, opt.Gradient(w).Defined())
	require.NoError(t, checkpoint.Load(waiting, model, opt))
	assert.Equal(t, []float64{2, -4}, graph.Values[float64](opt.Gradient(w)))

	other := optim.NewAdam([]*graph.Var{vector(1.0, 2.0, 3.0)}, 0.1)
	assert.ErrorContains(t, checkpoint.Load(path, model, other), `"optimizer/params.0.grad" is`)
}

func TestLoadIsAllOrNothing(t *testing.T) {
	path := tempPath(t)
	old := variables{"good": vector(1.0), "extra": vector(1.0), "shape": vector(1.0, 2.0), "type": vector(1.0)}
	require.NoError(t, checkpoint.Save(path, old, graph.NewStream(1)))

	model := variables{"good": vector(0.0), "missing": vector(0.0), "shape": vector(0.0), "type": vector[float32](0)}
	stream := graph.NewStream(2)
	graph.NextSeed()
	before := saved(t, model, stream)
	err := checkpoint.Load(path, model, stream)
	assert.ErrorContains(t, err, `missing tensor "missing"`)
	assert.ErrorContains(t, err, `extra tensor "extra"`)
	assert.ErrorContains(t, err, `tensor "shape" is float64[2], not float64[1]`)
	assert.ErrorContains(t, err, `tensor "type" is float64[1], not float32[1]`)
	assert.Equal(t, before, saved(t, model, stream))

	old["good"].Set(graph.New([]float64{5}))
	err = checkpoint.Load(path, old, stream, optim.NewAdam(layers.Params(old), 0.1))
	assert.ErrorContains(t, err, "optimizer/")
	assert.Equal(t, 5.0, old["good"].Value().Item())
}

func TestDamagedFiles(t *testing.T) {
	path, model := tempPath(t), variables{"w": vector(1.0, 2.0)}
	whole := saved(t, model)
	load := func(data []byte) error {
		require.NoError(t, os.WriteFile(path, data, 0o666))
		return checkpoint.Load(path, model)
	}
	for i := range whole {
		require.ErrorContains(t, load(whole[:i]), "truncated", "cut at byte %d", i)
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x10
		require.Error(t, load(flipped), "byte %d changed", i)
	}
	assert.ErrorContains(t, load(append(bytes.Clone(whole[:len(whole)-1]), 0)), "checksum")
	assert.ErrorContains(t, load(bytes.Replace(whole, []byte(`version":"1"`), []byte(`version":"9"`), 1)), "has version 9")
	assert.ErrorIs(t, checkpoint.Load(path+".absent", model), os.ErrNotExist)
}

func TestBadParts(t *testing.T) {
	model := variables{"w": vector(1.0)}
	opt := optim.NewAdam(layers.Params(model), 0.1)
	for want, parts := range map[string][]any{
		"no model":                          {},
		"part 2 (<nil>): it is nil":         {model, nil},
		"(*optim.Optimizer): it is nil":     {(*optim.Optimizer)(nil)},
		"part 2 (int): it has no variables": {model, 3},
		"given twice":                       {opt, model, opt},
		"slash":                             {variables{"a/b": vector(1.0)}},
	} {
		path := tempPath(t)
		assert.ErrorContains(t, checkpoint.Save(path, parts...), want)
		assert.ErrorContains(t, checkpoint.Load(path, parts...), want)
		assert.NoFileExists(t, path)
	}
}

func TestBadPaths(t *testing.T) {
	model, folder := variables{"w": vector(1.0)}, t.TempDir()
	assert.ErrorContains(t, checkpoint.Save(folder, model), "that is a folder")
	assert.ErrorContains(t, checkpoint.Save("", model), "that is a folder")
	err := checkpoint.Save(filepath.Join(folder, "absent", "run"), model)
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.NotContains(t, err.Error(), "partial")
}

// A dawdler is slow to give its state, so that a trainer which Save did not hold would move on.
type dawdler struct{ *graph.Stream }

func (d dawdler) State() map[string]graph.Tensor {
	time.Sleep(time.Millisecond)
	return d.Stream.State()
}

// Each checkpoint, taken while another goroutine trains, equals one taken at rest after as many steps.
func TestSaveSeesOneMoment(t *testing.T) {
	start := func() (variables, *optim.Optimizer, func()) {
		graph.Seed(1)
		w, steps := vector(1.0, -2.0), vector(0)
		opt := optim.NewAdam([]*graph.Var{w}, 0.01)
		return variables{"w": w, "steps": steps}, opt, func() {
			_, err := opt.Step(func(t *graph.Tape) graph.Tensor {
				t.Assign(steps, ops.Add(t.Read(steps), 1))
				return ops.Sum(ops.Dropout(t, ops.Sin(t.Read(w)), 0.5))
			})
			assert.NoError(t, err)
		}
	}
	model, opt, step := start()
	slow := dawdler{graph.NewStream(1)}
	var trainer sync.WaitGroup
	var done atomic.Bool
	trainer.Go(func() {
		defer done.Store(true)
		for range 1000 {
			step()
		}
	})
	defer trainer.Wait()
	path, files := tempPath(t), map[int][]byte{}
	for last := false; !last; {
		last = done.Load() || len(files) == 30
		require.NoError(t, checkpoint.Save(path, model, opt, slow))
		files[int(decode(t, path).Tensors["steps"].Item())] = read(t, path)
	}
	trainer.Wait()
	model, opt, step = start()
	for i := 0; len(files) > 0; i++ {
		if file, ok := files[i]; ok {
			require.Equal(t, saved(t, model, opt, slow), file, "after %d steps", i)
			delete(files, i)
		}
		step()
	}
}

func TestStateInsideAModelIsNotLost(t *testing.T) {
	w, path := vector(1.0, -2), tempPath(t)
	trainer := &struct {
		Opt *optim.Optimizer
		W   *graph.Var
	}{optim.NewAdam([]*graph.Var{w}, 0.1), w}
	stepOnSquares(t, trainer.Opt, w)
	assert.Equal(t, []*graph.Var{w}, layers.Params(trainer))
	const message = `holds a *optim.Optimizer at "opt"`
	assert.ErrorContains(t, checkpoint.Save(path, trainer), message)
	require.NoError(t, checkpoint.Save(path, trainer, trainer.Opt))
	assert.ErrorContains(t, checkpoint.Load(path, trainer), message)
	assert.NoError(t, checkpoint.Load(path, trainer, trainer.Opt))
	assert.ErrorContains(t, checkpoint.Save(path, map[string]any{"w": w, "t": w.Value()}), `"t" is a tensor`)
}

func TestStateDoesNotGoToOtherParameters(t *testing.T) {
	model, path := []*graph.Var{vector(1.0), vector(2.0)}, tempPath(t)
	require.NoError(t, checkpoint.Save(path, model, optim.NewAdam(model[:1], 0.1)))
	assert.ErrorContains(t, checkpoint.Load(path, model, optim.NewAdam(model[1:], 0.1)), `saved with the parameters "0\n", not "1\n"`)
}

func TestLBFGSSavesParametersOutsideTheModel(t *testing.T) {
	model, w, path := vector(0.0), vector(1.0), tempPath(t)
	opt := optim.NewLBFGS([]*graph.Var{w}, 1)
	require.NoError(t, checkpoint.Save(path, model, opt))
	w.Set(graph.New([]float64{9}))
	require.NoError(t, checkpoint.Load(path, model, opt))
	assert.Equal(t, 1.0, w.Value().Item())
}

func TestOlder16BitStatisticsOpen(t *testing.T) {
	old, norm, path := layers.NewBatchNorm(1), layers.NewBatchNorm(1), tempPath(t)
	layers.Cast([]any{old, norm}, graph.BFloat16)
	old.RunningMean.Set(ops.Full(graph.BFloat16, 3, 1))
	require.NoError(t, checkpoint.Save(path, old))
	require.NoError(t, checkpoint.Load(path, norm))
	assert.Equal(t, []float32{3}, graph.Values[float32](norm.RunningMean.Value()))
}
