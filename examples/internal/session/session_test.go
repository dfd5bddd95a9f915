package session

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// training returns a small one, which calls during in each step.
func training(seed int64, steps int, during func(step int)) Training {
	graph.Seed(seed)
	model := layers.NewSequential(layers.NewDropout(0.5), layers.NewLinear(1, 1))
	x := graph.New([]float32{1, 2, 3, 4, 5}, 5, 1)
	loader := data.NewLoader(data.Tensors(x, x), 2)
	return Training{model, optim.NewAdam(layers.Params(model), 0.1), loader, steps, func(t *graph.Tape, b data.Batch) graph.Tensor {
		during(loader.Step())
		return ops.MSE(model.Forward(t, b.X), b.Y)
	}}
}

func TestStopAndResume(t *testing.T) {
	unbroken, broken := Session{Out: t.TempDir()}, Session{Out: t.TempDir()}
	require.NoError(t, unbroken.Train(t.Context(), training(1, 8, func(int) {})))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := broken.Train(ctx, training(1, 8, func(step int) {
		if step == 4 {
			cancel()
		}
	}))
	require.ErrorContains(t, err, "stopped after step 4")
	broken.Resume = true
	require.NoError(t, broken.Train(t.Context(), training(2, 8, func(int) {})))
	for _, name := range []string{checkpointName, curveName, plotName} {
		want, err := os.ReadFile(unbroken.Path(name))
		require.NoError(t, err)
		got, err := os.ReadFile(broken.Path(name))
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
}

func TestANewRunKeepsEarlierCheckpoints(t *testing.T) {
	s := Session{Out: t.TempDir()}
	read := func(folder string) []byte {
		file, err := os.ReadFile(filepath.Join(s.Out, folder, checkpointName))
		require.NoError(t, err)
		return file
	}
	var saved [][]byte
	for seed := range int64(3) {
		require.NoError(t, s.Train(t.Context(), training(seed, 1, func(int) {})))
		saved = append(saved, read("."))
	}
	assert.Equal(t, saved[:2], [][]byte{read("earlier-1"), read("earlier-2")})
	assert.NotEqual(t, saved[0], saved[1])
}

func TestAProfileThatFailsLosesNoTraining(t *testing.T) {
	s := Session{Out: t.TempDir(), Profile: true}
	require.NoError(t, os.WriteFile(s.profileFolder(), nil, 0o666))
	assert.ErrorContains(t, s.Train(t.Context(), training(1, 1, func(int) {})), "mkdir")
	assert.FileExists(t, s.Path(checkpointName))
}

func TestResumingRefusesAnotherRate(t *testing.T) {
	s := Session{Out: t.TempDir(), rateGiven: true}
	require.NoError(t, s.Train(t.Context(), training(1, 1, func(int) {})))
	s.Resume = true
	require.NoError(t, s.Train(t.Context(), training(1, 2, func(int) {})))
	faster := training(1, 3, func(int) {})
	faster.Optimizer = optim.NewAdam(layers.Params(faster.Model), 0.5)
	assert.ErrorContains(t, s.Train(t.Context(), faster), "-lr is 0.5, but the checkpoint goes on with 0.1")
}

func TestCtrlC(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("a process cannot interrupt itself here")
	}
	self, err := os.FindProcess(os.Getpid())
	require.NoError(t, err)
	s := Session{Out: t.TempDir()}
	err = s.Train(t.Context(), training(1, 1e9, func(step int) {
		if step == 1 {
			assert.NoError(t, self.Signal(os.Interrupt))
		}
	}))
	assert.ErrorContains(t, err, "add -resume")
	assert.FileExists(t, s.Path(checkpointName))
}

func TestTrainWritesAProfile(t *testing.T) {
	s := Session{Out: t.TempDir(), Profile: true}
	require.NoError(t, s.Train(t.Context(), training(1, 5, func(int) {})))
	tables, err := os.ReadFile(s.Path("profile/tables.txt"))
	require.NoError(t, err)
	require.Contains(t, string(tables), "model.1")
	require.Regexp(t, `main memory \d`, string(tables))
}
