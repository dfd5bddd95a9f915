package distributed_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// A trial is a test that every rank of a job runs, whatever joins them. They share the folder.
type trial func(a *assert.Assertions, w *distributed.World, folder string)

func trials() map[string]trial {
	all := map[string]trial{
		"small buckets":         sameTraining(segmenter, distributed.BucketBytes(100)),
		"sharded optimizer":     sameTraining(segmenter, distributed.ShardOptimizer(), distributed.BucketBytes(100)),
		"float32":               float32Replicas,
		"accumulation":          accumulation,
		"own data":              ownData,
		"own losses":            ownLosses,
		"refused steps":         refusedSteps,
		"mended steps":          mendedSteps,
		"coincidences":          coincidences,
		"per rank":              perRank,
		"padding":               padding,
		"failed load":           failedLoad,
		"optimizer alone":       optimizerAlone,
		"recursive":             recursive,
		"large batch":           largeBatch,
		"failures":              failures(),
		"failures when sharded": failures(distributed.ShardOptimizer()),
		"out of step":           outOfStep,
		"too few values":        tooFewValues,
		"loader":                shardedLoader,
		"metrics":               metrics,
		"checkpoints":           checkpoints,
		"models that differ":    modelsThatDiffer,
	}
	for name, build := range jobs {
		all[name] = sameTraining(build)
	}
	return all
}

func trialNames() []string { return slices.Sorted(maps.Keys(trials())) }

func logicalCPUs(ranks int) (names []string) {
	for rank := range ranks {
		names = append(names, fmt.Sprint("cpu:", rank))
	}
	return names
}

func runTrials(t *testing.T, devices []string, names ...string) {
	for _, name := range names {
		t.Run(strings.Join(devices, ",")+"/"+name, func(t *testing.T) {
			folder := t.TempDir()
			assert.NoError(t, distributed.Local(devices, func(w *distributed.World) error {
				trials()[name](assert.New(t), w, folder)
				return nil
			}))
		})
	}
}

func TestLocal(t *testing.T) {
	runTrials(t, logicalCPUs(2), trialNames()...)
	runTrials(t, logicalCPUs(3), trialNames()...)
	runTrials(t, []string{"cpu", "reference"}, "own data")
}

func TestWorldOfOne(t *testing.T) {
	one := func(w *distributed.World) error {
		alone, shared := pair(w, segmenter, distributed.ShardOptimizer())
		assert.Equal(t, alone.train(4), shared.train(4))
		return nil
	}
	assert.NoError(t, distributed.Alone(one))
	assert.NoError(t, distributed.Local([]string{"cpu"}, one))
}

func sameTraining(build func() job, options ...any) trial {
	return func(a *assert.Assertions, w *distributed.World, _ string) {
		alone, shared := pair(w, build, options...)
		assertSameTraining(a, w, alone, shared, 20)
	}
}

func float32Replicas(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := pair(w, func() job { return segmenterOf(graph.Float32) })
	a.InDeltaSlice(alone.train(9), shared.train(9), 1e-4)
	assertIdentical(a, w, shared.values())
}

func accumulation(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := pair(w, segmenter, distributed.ShardOptimizer())
	for _, j := range []job{alone, shared, alone, shared} {
		for range 2 {
			b := j.next()
			_, err := j.optimizer.Accumulate(0.5, func(t *graph.Tape) graph.Tensor { return j.loss(t, b) })
			check(err)
		}
		check(j.optimizer.Update())
	}
	assertSameTraining(a, w, alone, shared, 1)
}

// ownData has no loader, and a loss that is a ratio of sums over the batch.
func ownData(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := pair(w, jobs["reductions"])
	step := func(j job, x graph.Tensor, sum func(graph.Tensor) graph.Tensor) float64 {
		loss, err := j.optimizer.Step(func(t *graph.Tape) graph.Tensor {
			y := j.model.Forward(t, ops.Dropout(t, x, 0.2))
			return ops.Div(sum(ops.Sum(ops.Square(y))), sum(ops.Sum(ops.Exp(y))))
		})
		check(err)
		return loss
	}
	x, same := normal(5, 4), func(x graph.Tensor) graph.Tensor { return x }
	a.InDelta(step(alone, x, same), step(shared, w.Split(x), w.Sum), 1e-8)

	ends := []int{0, 0, 5}
	if w.Size() == 3 {
		ends = []int{0, 4, 4, 5}
	}
	part := ops.Slice(x, 0, ends[w.Rank()], ends[w.Rank()+1])
	check(w.Hold(part.Dim(0)))
	a.InDelta(step(alone, x, same), step(shared, part, w.Sum), 1e-8)
	a.InDeltaSlice(alone.values(), shared.values(), 1e-8)
	a.ErrorContains(w.Hold(-w.Rank()), "is negative")
}

// failures spoils a step on each rank in turn, in each way. Training must go on as if none had been tried.
func failures(options ...any) trial {
	type spoiler func(t *graph.Tape, j job, b data.Batch) graph.Tensor
	ways := []struct {
		message string
		spoil   spoiler
	}{
		{"Conv2D", func(t *graph.Tape, j job, b data.Batch) graph.Tensor {
			b.X = ops.Slice(b.X, 1, 0, 1)
			return j.loss(t, b)
		}},
		{"label 9 is out of range", func(t *graph.Tape, j job, b data.Batch) graph.Tensor {
			b.Y = ops.Add(ops.ZerosLike(b.Y), 9)
			return j.loss(t, b)
		}},
		{"out of range", func(t *graph.Tape, j job, b data.Batch) graph.Tensor { // in the middle of a pass
			return ops.Gather(t.Watch(normal(2)), 0, graph.New([]int{5})).Contiguous()
		}},
		{"not finite", func(t *graph.Tape, j job, b data.Batch) graph.Tensor {
			b.X = ops.Mul(b.X, math.NaN())
			return j.loss(t, b)
		}},
		{"panicked", func(t *graph.Tape, j job, b data.Batch) graph.Tensor { return (*job)(nil).loss(t, b) }},
		{"panicked", func(t *graph.Tape, j job, b data.Batch) graph.Tensor { return panicOp.Apply(nil, j.loss(t, b)) }},
	}
	return func(a *assert.Assertions, w *distributed.World, _ string) {
		alone, shared := pair(w, segmenter, append(options, distributed.BucketBytes(100))...)
		b := shared.next()
		for culprit := range w.Size() {
			for _, way := range ways {
				err := stepOrPanic(shared, func(t *graph.Tape) graph.Tensor {
					if w.Rank() == culprit {
						return way.spoil(t, shared, b)
					}
					return shared.loss(t, b)
				})
				a.ErrorContains(err, way.message)
				a.Equal(way.message == "not finite", errors.Is(err, optim.ErrNotFinite), err)
				if blamed, _ := errors.AsType[*distributed.RankError](err); w.Rank() != culprit && way.message != "not finite" {
					a.True(blamed != nil && blamed.Rank == culprit, err)
				}
				a.Equal(alone.values(), shared.values())
			}
		}
		_, err := shared.step(b)
		check(err)
		alone.train(1)
		assertSameTraining(a, w, alone, shared, 3)
	}
}

// panicOp panics while its plan runs.
var panicOp = graph.NewOp(graph.OpDef{
	Name:  "Panic",
	Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
	Func:  func([]int, []graph.Tensor) ([]graph.Tensor, error) { panic("on purpose") },
	Grad:  func(_ graph.Node, _ int, dy []graph.Tensor) graph.Tensor { return dy[0] },
})

func stepOrPanic(j job, f func(t *graph.Tape) graph.Tensor) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panicked: %v", p)
		}
	}()
	_, err = j.optimizer.Step(f)
	return err
}

func outOfStep(a *assert.Assertions, w *distributed.World, folder string) {
	alone, shared := pair(w, jobs["reductions"])
	var err error
	b, last := shared.next(), w.Rank() == w.Size()-1

	if last {
		err = w.Save(filepath.Join(folder, "unused"), shared.parts()...)
	} else {
		_, err = shared.step(b)
	}
	a.Regexp(`out of step: rank 0 is at a step .*, and rank \d at Save \(\w+_test.go`, err)

	biases := []*graph.Var{graph.NewVar(normal(2)), graph.NewVar(normal(2))}
	other := optim.NewSGD(biases, 0.1)
	check(w.Distribute(other))
	_, err = other.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(t.Read(biases[min(w.Rank(), 1)])) })
	a.ErrorContains(err, "at one that differs from it")

	if last {
		shared.optimizer.SetLearningRate(0.5)
	}
	_, err = shared.step(b)
	a.ErrorContains(err, "learning rate 0.5")
	a.ErrorContains(graph.Try(func() { w.Sum(normal(1 + w.Rank())) }), "rank 0 is at Sum(float64[1]), and rank 1 at Sum(float64[2])")
	a.Equal(alone.values(), shared.values())
}

// tooFewValues has cases 24 and 25 of batch norm in PyTorch, with an example or none on each rank.
func tooFewValues(a *assert.Assertions, w *distributed.World, _ string) {
	norm := layers.NewBatchNorm(1)
	optimizer := optim.NewSGD(layers.Params(norm), 0)
	check(w.Distribute(norm, optimizer))
	var y graph.Tensor
	step := func(values ...float32) error {
		x := w.Split(graph.New(values, len(values), 1))
		_, err := optimizer.Step(func(t *graph.Tape) graph.Tensor {
			y = t.Keep(norm.Forward(t, x))
			return ops.Mean(y)
		})
		return err
	}
	a.ErrorContains(step(5), "more than one value for each channel")
	check(step(1, 2, 6))
	want := w.Split(graph.New([]float32{-0.92581904, -0.46290952, 1.3887286}))
	a.InDeltaSlice(graph.Values[float32](want), graph.Values[float32](y), 1e-6)
	a.InDeltaSlice([]float64{0.3, 1.6}, []float64{norm.RunningMean.Value().Item(), norm.RunningVar.Value().Item()}, 1e-6)
}

func shardedLoader(a *assert.Assertions, w *distributed.World, _ string) {
	loader := data.NewLoader(data.Tensors(normal(examples, 2), normal(examples)), batchSize, data.Prefetch(2))
	check(w.Distribute(loader))
	ctx, seen := context.Background(), make([]int, examples)
	for _, batches := range []func(func(data.Batch, error) bool){loader.Batches(ctx), loader.InOrder(ctx)} {
		for b, err := range batches {
			check(err)
			a.Equal([]int{len(b.Numbers), 2}, b.X.Shape())
			for _, number := range b.Numbers {
				seen[number]++
			}
		}
	}
	a.Equal(slices.Repeat([]int{2}, examples), graph.Values[int](w.Sum(graph.New(seen))))
	a.Equal(3, loader.Step())
}

func metrics(a *assert.Assertions, w *distributed.World, _ string) {
	guesses, truth := w.Split(graph.New([]int{0, 1, 1, 0, 1})), w.Split(graph.New([]int{0, 1, 0, 0, 1}))
	scores := data.NewConfusion(2)
	check(errors.Join(scores.Add(guesses, truth), scores.Reduce(w.Sum)))
	a.Equal([]int{2, 1, 0, 2}, graph.Values[int](scores.Matrix()))

	large := w.Sum(ops.Arange(graph.Float32, 0, 100_001, 1))
	a.True(ops.All(ops.Equal(large, ops.Mul(ops.Arange(graph.Float32, 0, 100_001, 1), w.Size()))).Item() == 1)
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor { return w.Sum(t.Watch(guesses)) })
	a.ErrorContains(err, "not a step of a distributed optimizer")
}

// checkpoints goes from a sharded world to one device, and back.
func checkpoints(a *assert.Assertions, w *distributed.World, folder string) {
	path := filepath.Join(folder, "run.safetensors")
	alone, shared := pair(w, segmenter, distributed.ShardOptimizer())
	assertSameTraining(a, w, alone, shared, 4)
	held := 0
	for name, x := range shared.optimizer.State() {
		if strings.HasSuffix(name, "exp_avg_sq") && ops.Any(x).Item() == 1 {
			held++
		}
	}
	a.Less(held, len(layers.Params(shared.model)))
	a.ErrorContains(checkpoint.Save(path, shared.parts()...), "save it with World.Save")
	a.ErrorContains(w.Save(filepath.Join(folder, "absent", "run"), shared.parts()...), "absent")
	a.ErrorContains(w.Load(path, shared.parts()...), "run.safetensors")

	check(w.Save(path, shared.parts()...))
	check(w.OnFirst(func() error {
		one := newJob(7, segmenter)
		check(checkpoint.Load(path, one.parts()...))
		one.train(3)
		return checkpoint.Save(path, one.parts()...)
	}))
	alone.train(3)
	_, resumed := pair(w, segmenter, distributed.ShardOptimizer())
	check(w.Load(path, resumed.parts()...))
	assertSameTraining(a, w, alone, resumed, 3)
	check(w.OnFirst(func() error { return os.Remove(path) }))
}

// failedLoad has a file that fits the model of rank 0 alone.
func failedLoad(a *assert.Assertions, w *distributed.World, folder string) {
	path := filepath.Join(folder, "linear.safetensors")
	check(w.Save(path, layers.NewLinear(2, 1)))
	j := job{model: layers.NewLinear(2, 1+w.Rank())}
	before := j.values()
	a.ErrorContains(w.Load(path, j.model), "does not fit")
	a.Equal(before, j.values())
}

func optimizerAlone(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := newJob(1, jobs["reductions"]), newJob(int64(1+w.Rank()), jobs["reductions"])
	check(w.Distribute(shared.optimizer, shared.loader))
	assertSameTraining(a, w, alone, shared, 2)
}

func modelsThatDiffer(a *assert.Assertions, w *distributed.World, _ string) {
	a.ErrorContains(w.Distribute(layers.NewLinear(2, 1+w.Rank())), `tensor "bias" is float32[1], not`)
	a.ErrorContains(w.Distribute(nil, optim.NewSGD(layers.Params(layers.NewLinear(2, 1)), 1)), "it is nil")
	a.ErrorContains(w.Distribute(optim.NewLBFGS(layers.Params(layers.NewLinear(2, 1)), 1)), "L-BFGS")
}

func TestRankThatLeaves(t *testing.T) {
	errOwn := errors.New("the disk is full")
	for own, message := range map[error]string{errOwn: "rank 1: the disk is full", nil: "rank 1: it has finished"} {
		err := distributed.Local(logicalCPUs(3), func(w *distributed.World) error {
			_, j := pair(w, jobs["reductions"])
			if j.train(1); w.Rank() == 1 {
				return own
			}
			_, err := j.step(j.next())
			assert.ErrorContains(t, err, message)
			assert.ErrorContains(t, w.Hold(1), message)
			return err
		})
		if assert.Error(t, err); own != nil {
			assert.Equal(t, own, err)
		}
	}
}

func TestStepNeedsABatch(t *testing.T) {
	assert.ErrorContains(t, distributed.Local(logicalCPUs(2), func(w *distributed.World) error {
		_, j := pair(w, jobs["reductions"])
		_, err := j.step(data.Batch{X: normal(2, 4), Y: normal(2, 2)})
		return err
	}), "there is no batch to share")
}

func TestLocalNeedsDevices(t *testing.T) {
	assert.ErrorContains(t, distributed.Local(nil, nil), "no devices")
	assert.ErrorContains(t, distributed.Local([]string{"cpu", "abacus"}, nil), `unknown device "abacus"`)
}

func TestLocalTakesTheSeedsOfOneDevice(t *testing.T) {
	want := newJob(3, segmenter).train(3)
	graph.Seed(3)
	assert.NoError(t, distributed.Local(logicalCPUs(3), func(w *distributed.World) error {
		j := segmenter()
		check(w.Distribute(j.parts()...))
		assert.InDeltaSlice(t, want, j.train(3), 1e-8)
		return nil
	}))
}
