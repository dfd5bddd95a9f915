package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/optim"
	"github.com/tapir/tapir/profile"
)

const checkpointName = "checkpoint.safetensors"

// A Training is a model and the way to train it.
type Training struct {
	Model     any
	Optimizer *optim.Optimizer
	Loader    *data.Loader
	Steps     int // in all, with those made before a resume
	Loss      func(t *graph.Tape, batch data.Batch) graph.Tensor
}

// Train makes the steps that remain, and then writes the checkpoint and the loss plot. After
// Ctrl-C it does so at the end of the current step, and returns an error that says so.
// Under mpirun all ranks train, and only the first goes on from there.
func (s Session) Train(ctx context.Context, tr Training) error {
	if s.world == nil {
		return distributed.Alone(func(world *distributed.World) error {
			s.world = world
			return s.Train(ctx, tr)
		})
	}
	if tr.Steps < 1 {
		return errors.New("there is nothing to train: ask for at least one epoch or step")
	}
	if err := os.MkdirAll(s.Out, 0o777); err != nil {
		return err
	}
	path, parts := s.Path(checkpointName), []any{tr.Model, tr.Optimizer, tr.Loader}
	if err := s.world.Distribute(parts...); err != nil {
		return err
	}
	var history curve
	if s.Resume {
		asked := baseRate(tr.Optimizer)
		if err := s.world.Load(path, parts...); err != nil {
			return err
		}
		if saved := baseRate(tr.Optimizer); s.rateGiven && saved != asked {
			return fmt.Errorf("-lr is %v, but the checkpoint goes on with %v: leave out -lr or -resume", asked, saved)
		}
		history = readCurve(s.Path(curveName), tr.Loader.Step())
		fmt.Printf("resuming after step %d of %d\n", tr.Loader.Step(), tr.Steps)
	} else if err := s.world.OnFirst(s.keepEarlierRun); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	save := func() error {
		if err := s.world.Save(path, parts...); err != nil {
			return err
		}
		return s.world.OnFirst(func() error { return history.write(s.Path(curveName)) })
	}
	var interrupted bool
	if err := profile.Capture(s.profileFolder(), os.Stdout, tr.Model, func() error {
		err := s.fit(ctx, tr, &history, save)
		if interrupted = errors.Is(err, context.Canceled); err != nil && !interrupted {
			return err
		}
		return save() // before the profile, whose failure must not lose the training
	}); err != nil {
		return err
	}
	if !s.first() {
		return errHelped
	}
	if err := history.draw(s.Path(plotName)); err != nil {
		return err
	}
	if interrupted {
		return fmt.Errorf("stopped after step %d and saved %s: add -resume to go on", tr.Loader.Step(), path)
	}
	fmt.Printf("wrote %s and %s\n", path, s.Path(plotName))
	return nil
}

// baseRate returns the learning rate that the schedule scales.
func baseRate(o *optim.Optimizer) float64 { return o.State()["groups.0.lr"].Item() }

// fit is the training loop.
func (s Session) fit(ctx context.Context, tr Training, history *curve, save func() error) error {
	first := tr.Loader.Step()
	if first >= tr.Steps {
		return nil
	}
	newBar := progressbar.DefaultSilent
	if s.first() {
		newBar = progressbar.Default
	}
	bar := newBar(int64(tr.Steps-first), "training")
	defer func() { _ = bar.Exit() }() // training goes on without a terminal
	start, inside := time.Now(), time.Duration(0)
	for tr.Loader.Step() < tr.Steps {
		for batch, err := range tr.Loader.Batches(context.WithoutCancel(ctx)) {
			if err != nil {
				return err
			}
			before := time.Now()
			loss, err := tr.Optimizer.Step(func(t *graph.Tape) graph.Tensor { return tr.Loss(t, batch) })
			if err != nil {
				return fmt.Errorf("step %d: %w", tr.Loader.Step(), err)
			}
			inside += time.Since(before)
			history.add(tr.Loader.Step(), loss)
			if err := tr.post(s.board, loss); err != nil {
				return err
			}
			_ = bar.Add(1)
			if tr.Loader.Step() == tr.Steps {
				break
			}
			if s.world.Sum(graph.Scalar(ctx.Err() != nil)).Item() > 0 { // so that all ranks stop at one step
				return context.Canceled
			}
			if s.saveEvery > 0 && tr.Loader.Step()%s.saveEvery == 0 {
				if err := save(); err != nil {
					return err
				}
			}
		}
	}
	wall := time.Since(start).Seconds()
	fmt.Printf("%d steps in %.1f s, %.1f%% of it inside steps\n", tr.Steps-first, wall, 100*inside.Seconds()/wall)
	return nil
}
