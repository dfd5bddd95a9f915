// Package opbench times the ops of the shared table of cases, beside PyTorch.
package opbench

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/ops"
)

// A Mode is a way to run an op.
type Mode string

// The modes. Gradients need a tape, so the eager backward mode is a pass that reads a value
// before it differentiates: forward and backward then run apart, as they do in PyTorch.
// A pass leaves its results in variables, as a training step does. An eager op returns new tensors.
const (
	ForwardEager    Mode = "forward eager"
	ForwardPlanned  Mode = "forward planned"
	BackwardEager   Mode = "backward eager"
	BackwardPlanned Mode = "backward planned"
)

// Modes lists the modes.
var Modes = []Mode{ForwardEager, ForwardPlanned, BackwardEager, BackwardPlanned}

// A Row is the time of one case, at one size and type, in one mode. Backward includes forward.
type Row struct {
	Group, Name  string
	Size         int
	DType        graph.DType
	Mode         Mode
	Tapir, Torch float64 // seconds
	Bytes        int     // of the operands and results
	FLOPs        float64 // of its products, as PyTorch counts them
}

// Time returns the rows of a case at about size elements. Each timing lasts about budget.
func Time(torch *Torch, group string, c opcases.Case, size int, budget time.Duration) (rows []Row, err error) {
	if failure := graph.Try(func() {
		wide := c.Tensors(size, graph.Float64)
		for _, d := range []graph.DType{graph.Float32, graph.Float64} {
			xs := slices.Clone(wide)
			for i, input := range c.Inputs(size) {
				if !input.Typed {
					xs[i] = ops.Cast(xs[i], d)
				}
			}
			var timed []Row
			if timed, err = timeModes(torch, subject{Case: c, xs: xs, places: c.Differentiated(size)}, budget); err != nil {
				return
			}
			for _, row := range timed {
				row.Group, row.Name, row.Size, row.DType = group, c.Name, size, d
				rows = append(rows, row)
			}
		}
	}); failure != nil {
		err = failure
	}
	if err != nil {
		return nil, fmt.Errorf("%s at %d elements: %w", c.Name, size, err)
	}
	return rows, nil
}

// A subject is a case with its inputs.
type subject struct {
	opcases.Case
	xs      []graph.Tensor
	places  []int          // of the inputs that are differentiated
	weights []graph.Tensor // the gradient of each float result
	homes   []*graph.Var   // of the results and the gradients

	watched, varied []graph.Tensor // scratch space
}

func timeModes(torch *Torch, s subject, budget time.Duration) (rows []Row, err error) {
	ys := s.prepare(ForwardPlanned)
	for _, y := range ys {
		if y.DType().IsFloat() && len(s.places) > 0 {
			s.weights = append(s.weights, ops.Rand(nil, y.DType(), y.Shape()...))
		}
	}
	for _, mode := range Modes {
		row := Row{Mode: mode, Bytes: bytesOf(s.xs) + bytesOf(ys)}
		call := func() { s.pass(mode) }
		switch {
		case mode == ForwardEager && (s.Random || s.Assigns):
			continue // the op needs a tape
		case mode == ForwardEager:
			call = func() { s.Op(s.xs) }
			for start := time.Now(); time.Since(start) < min(2*budget, heapWarmUp); {
				call()
			}
		case mode == ForwardPlanned:
		case len(s.weights) == 0:
			continue
		default:
			row.Bytes += bytesOf(s.weights) + bytesOf(s.prepare(mode)[len(ys):])
		}
		row.Tapir = timeCall(call, budget)
		rows = append(rows, row)
	}
	runtime.GC() // so that no collection runs beside PyTorch
	times, err := torch.time(s, budget)
	for i := range rows {
		rows[i].Torch, rows[i].FLOPs = times.of(rows[i].Mode)
	}
	return rows, err
}

// prepare makes a variable for each result of a mode, and returns those results.
func (s *subject) prepare(mode Mode) (results []graph.Tensor) {
	run(func(t *graph.Tape) {
		results = s.record(t, mode)
		for _, y := range results {
			t.Keep(y)
		}
	})
	s.homes = nil
	for _, y := range results {
		s.homes = append(s.homes, graph.NewVar(y))
	}
	return results
}

func (s *subject) pass(mode Mode) {
	run(func(t *graph.Tape) {
		for i, y := range s.record(t, mode) {
			t.Assign(s.homes[i], y)
		}
	})
}

func run(f func(t *graph.Tape)) {
	if _, err := graph.Run(func(t *graph.Tape) graph.Tensor { f(t); return graph.Tensor{} }, graph.Training()); err != nil {
		panic(err)
	}
}

// record returns the case's results on a tape and, in a backward mode, its gradients.
func (s *subject) record(t *graph.Tape, mode Mode) []graph.Tensor {
	s.watched = s.watched[:0]
	for _, x := range s.xs {
		s.watched = append(s.watched, t.Watch(x))
	}
	results := s.Op(s.watched)
	if mode == BackwardEager {
		ops.Neg(t.Watch(graph.Scalar(0))).Item()
	}
	if mode == ForwardPlanned {
		return results
	}
	return append(results, s.gradients(results)...)
}

func (s *subject) gradients(ys []graph.Tensor) (grads []graph.Tensor) {
	s.varied = s.varied[:0]
	for _, place := range s.places {
		s.varied = append(s.varied, s.watched[place])
	}
	weights := s.weights
	for _, y := range ys {
		if !y.DType().IsFloat() {
			continue
		}
		more := autodiff.VJP(y, weights[0], s.varied...)
		for i, grad := range grads {
			more[i] = ops.Add(grad, more[i])
		}
		grads, weights = more, weights[1:]
	}
	return grads
}

// heapWarmUp is how long an eager op runs before it is timed. Go's heap takes that long to grow to its steady size,
// where PyTorch has reused its memory from the second call on.
const heapWarmUp = 50 * time.Millisecond

// windows is how many stretches of calls a timing has. It reports the median of their means, so
// that garbage collection counts and a stray pause does not. torch_ops.py does the same.
const windows = 3

func timeCall(call func(), budget time.Duration) float64 {
	call()
	call() // a variable has a spare from its second assignment on
	var means [windows]float64
	for i := range means {
		start, calls := time.Now(), 0
		for batch := 1; calls == 0 || time.Since(start) < budget/windows; batch = calls/2 + 1 {
			for range batch {
				call()
			}
			calls += batch
		}
		means[i] = time.Since(start).Seconds() / float64(calls)
	}
	slices.Sort(means[:])
	return means[windows/2]
}

func bytesOf(xs []graph.Tensor) (n int) {
	for _, x := range xs {
		n += x.Len() * x.DType().Size()
	}
	return n
}
