package tests

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/testdevice"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
	"github.com/tapir/tapir/profile"
)

// calling returns x, and calls f when the plan gets that far.
func calling(x T, f func()) T {
	return graph.NewOp(graph.OpDef{
		Name:  "Calling",
		Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
		Func:  func(_ []int, in []T) ([]T, error) { f(); return in, nil },
		Grad:  func(_ graph.Node, _ int, dy []T) T { return dy[0] },
	}).Apply(nil, x)
}

func TestACancelledStepStopsAndChangesNothing(t *testing.T) {
	cpu := mustOpen(t, "cpu")
	for name, c := range map[string]struct {
		device   backends.Device
		between  func(T) T
		profiled bool
	}{
		"whole":       {cpu, ops.Tanh, false},
		"profiled":    {cpu, ops.Tanh, true},
		"pieces":      {cpu, func(x T) T { return chain(x, 17_000) }, false},
		"stages":      {cpu, func(x T) T { return ops.Tanh(x.To(testdevice.New("other"))).To(nil) }, false},
		"accelerator": {testdevice.New("accelerator"), ops.Tanh, false},
	} {
		t.Run(name, func(t *testing.T) {
			if c.profiled {
				profiler, err := profile.Start(nil)
				require.NoError(t, err)
				defer func() { _, _ = profiler.Stop() }()
			}
			on := graph.On(c.device)
			cancelled, untouched := smallTrainer(1), smallTrainer(1)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := cancelled.opt.Step(func(tape *graph.Tape) T {
				return calling(c.between(calling(cancelled.loss(tape), cancel)), func() { t.Error("the step went on") })
			}, on, graph.Context(ctx))
			require.ErrorIs(t, err, context.Canceled)
			assert.Regexp(t, `^Run: context canceled \(cancel_test.go:\d+\)$`, err.Error())
			for _, r := range []*trainer{cancelled, untouched} { // which shows the optimizer's state and its stream too
				_, err := r.opt.Step(r.loss, on, graph.Context(t.Context()))
				require.NoError(t, err)
			}
			assert.Equal(t, untouched.state(), cancelled.state())
		})
	}
}

// chain applies so many ops to x, one after another.
func chain(x T, length int) T {
	for range length {
		x = ops.Neg(x)
	}
	return x
}

func TestCancellingStopsARecording(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	recorded := 0
	_, _, err := autodiff.ValueAndGrad(func(tape *graph.Tape, xs []T) T {
		graph.Context(ctx)(tape)
		for ; recorded < 100; recorded++ {
			if recorded == 10 {
				cancel()
			}
			xs[0] = ops.Sin(xs[0])
		}
		return xs[0]
	}, graph.Scalar(1.0))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 10, recorded)
}

func TestAPassPastItsDeadlineDoesNothing(t *testing.T) {
	ctx, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	v := graph.NewVar(graph.Scalar(1.0))
	_, err := graph.Run(func(t *graph.Tape) (none T) {
		t.Assign(v, graph.Scalar(2.0))
		return none
	}, graph.Context(ctx))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = optim.NewLBFGS([]*graph.Var{v}, 1).Step(func(t *graph.Tape) T { return ops.Square(t.Read(v)) }, graph.Context(ctx))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, 1.0, v.Value().Item())
}

func TestCancellingEndsTheWaitForATurn(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0.0))
	mustRun(t, func(tape *graph.Tape) (none T) {
		tape.Assign(v, calling(ops.Add(tape.Read(v), 1), func() { // this pass has the turn until the other gives up
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			_, err := graph.Run(func(t *graph.Tape) (none T) {
				t.Assign(v, graph.Scalar(7.0))
				return none
			}, graph.Context(ctx))
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}))
		return none
	})
	assert.Equal(t, 1.0, v.Value().Item())
}

func TestAPlanThatWritesInPlaceRunsToItsEnd(t *testing.T) {
	device, v := testdevice.New("accelerator"), graph.NewVar(graph.New([]float32{0, 10}))
	increment := func(options ...graph.Option) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		device.BeforeLaunch = func() error { cancel(); return nil }
		_, err := graph.Run(func(t *graph.Tape) (none T) {
			t.Assign(v, ops.Add(t.Read(v), 1))
			return none
		}, append([]graph.Option{graph.On(device), graph.Context(ctx)}, options...)...)
		return err
	}
	assert.ErrorIs(t, increment(graph.InPlace()), context.Canceled, "the first value is the caller's, so it is not overwritten")
	assert.NoError(t, increment(graph.Context(t.Context())))
	assert.ErrorIs(t, increment(), context.Canceled)
	assert.NoError(t, increment(graph.InPlace()))
	assert.Equal(t, []float64{2, 12}, elements(v.Value()))
}

func TestCancellingOneRankFailsTheStepOnAll(t *testing.T) {
	assert.NoError(t, distributed.Local([]string{"cpu", "cpu"}, func(world *distributed.World) error {
		guess := graph.NewVar(graph.Scalar(0.0))
		opt := optim.NewSGD([]*graph.Var{guess}, 0.5)
		if err := world.Distribute(guess, opt); err != nil {
			return err
		}
		x := world.Split(graph.New([]float64{1, 2, 6}))
		loss := func(t *graph.Tape) T { return ops.Mean(ops.Square(ops.Sub(x, t.Read(guess)))) }
		for _, inPlan := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			quit := func() {
				if world.Rank() == 1 {
					cancel()
				}
			}
			_, err := opt.Step(func(t *graph.Tape) T {
				if !inPlan {
					quit()
				}
				calling(t.Read(guess), quit)
				return loss(t)
			}, graph.Context(ctx))
			cancel()
			assert.ErrorContains(t, err, "context canceled")
			assert.Zero(t, guess.Value().Item())
		}
		_, err := opt.Step(loss)
		assert.InDelta(t, 3, guess.Value().Item(), 1e-12)
		return err
	}))
}

// BenchmarkCancel cancels a step at moments spread over its length, and reports how long it then goes on.
func BenchmarkCancel(b *testing.B) {
	const width, moments = 2048, 20
	model := layers.NewSequential(layers.NewLinear(width, width), layers.NewTanh(), layers.NewLinear(width, width))
	opt, x := optim.NewAdam(layers.Params(model), 1e-3), ops.Rand(nil, graph.Float32, 2*width, width)
	step := func(ctx context.Context) (time.Duration, error) {
		start := time.Now()
		_, err := opt.Step(func(t *graph.Tape) T { return ops.Mean(model.Forward(t, x)) }, graph.Context(ctx))
		return time.Since(start), err
	}
	var whole time.Duration
	for range 3 {
		var err error
		whole, err = step(b.Context())
		require.NoError(b, err)
	}
	var delays []float64
	for b.Loop() {
		for i := range moments {
			ctx, cancel := context.WithTimeout(b.Context(), whole*time.Duration(i)/(moments+5))
			deadline, _ := ctx.Deadline()
			_, err := step(ctx)
			delays = append(delays, 1e3*time.Since(deadline).Seconds())
			cancel()
			require.ErrorIs(b, err, context.DeadlineExceeded)
		}
	}
	slices.Sort(delays)
	b.ReportMetric(1e3*whole.Seconds(), "ms/step")
	b.ReportMetric(delays[len(delays)/2], "median-ms-to-stop")
	b.ReportMetric(delays[len(delays)-1], "max-ms-to-stop")
}
