package checkpoint_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

const lastStep = 8 // of a run, whose epochs have three

// A run has every kind of state: weights, running statistics, Adam, a schedule, dropout and shuffling.
// testdata/version1.safetensors was saved from one, so it must stay as it is.
type run struct {
	model     *layers.Sequential
	optimizer *optim.Optimizer
	loader    *data.Loader
}

func newRun(seed int64) run {
	graph.Seed(seed)
	x, y := make([]float32, 30), make([]int, 10)
	for i := range x {
		x[i], y[i/3] = float32(i*i%17)/8-1, i/3%2
	}
	model := layers.NewSequential(
		layers.NewLinear(3, 6), layers.NewTanh(), layers.NewBatchNorm(6), layers.NewDropout(0.25), layers.NewLinear(6, 2))
	optimizer := optim.NewAdam(layers.Params(model), 0.05)
	optimizer.SetSchedule(optim.OneCycle(lastStep))
	return run{model, optimizer, data.NewLoader(data.Tensors(graph.New(x, 10, 3), graph.New(y)), 4, data.Prefetch(2))}
}

func (r run) parts() []any { return []any{r.model, r.optimizer, r.loader} }

// trainTo trains until a step is done, and returns the losses.
func (r run) trainTo(t *testing.T, step int) (losses []float64) {
	for r.loader.Step() < step {
		for batch, err := range r.loader.Batches(t.Context()) {
			require.NoError(t, err)
			loss, err := r.optimizer.Step(func(t *graph.Tape) graph.Tensor {
				return ops.CrossEntropy(r.model.Forward(t, batch.X), batch.Y)
			})
			require.NoError(t, err)
			if losses = append(losses, loss); r.loader.Step() == step {
				break
			}
		}
	}
	return losses
}

func TestResumeInANewProcess(t *testing.T) {
	const variable = "CHECKPOINT_TEST_RESUME"
	if path := os.Getenv(variable); path != "" {
		r := newRun(2) // another seed: all that matters must come from the file
		require.NoError(t, checkpoint.Load(path, r.parts()...))
		r.trainTo(t, lastStep)
		require.NoError(t, checkpoint.Save(path, r.parts()...))
		return
	}
	if runtime.GOARCH == "wasm" {
		t.Skip("no process can be started here")
	}
	unbroken := newRun(1)
	unbroken.trainTo(t, lastStep)
	want := saved(t, unbroken.parts()...)
	for stop := range lastStep {
		path, r := tempPath(t), newRun(1)
		r.trainTo(t, stop)
		require.NoError(t, checkpoint.Save(path, r.parts()...))
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path, fmt.Sprint("GOMAXPROCS=", 1+stop%3))
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Equal(t, want, read(t, path), "stopped after step %d", stop)
	}
}

// The file is newRun(1) after four steps, and the losses are those with which that run went on.
// They pin the order of the batches and the dropout masks, which come from integer arithmetic. Another order or
// mask moves a loss by far more than the tolerance, and another instruction set's rounding by under 1e-6.
// Every release must pass this test with this file: never write it again.
func TestVersion1(t *testing.T) {
	r := newRun(2)
	require.NoError(t, checkpoint.Load("testdata/version1.safetensors", r.parts()...))
	assert.Equal(t, 4, r.loader.Step())
	assert.InDeltaSlice(t, []float64{0.308304, 0.557597, 0.329291, 0.119719}, r.trainTo(t, lastStep), 1e-4)
}
