package optim

import (
	"math"
	"slices"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// LBFGS is the limited-memory BFGS method, for smooth losses over a whole data set. It treats its
// parameters as one float64 vector. Any goroutine may use it; steps take turns.
type LBFGS struct {
	params   []*graph.Var `tapir:"-"`
	settings settings
	stream   *graph.Stream

	mu     turn
	rate   float64
	memory memory
}

// NewLBFGS returns L-BFGS, whose learning rate is usually 1. Its options are [Iterations] (20),
// [History] (100), [Tolerances] (1e-7 and 1e-9) and [StrongWolfe].
func NewLBFGS(params []*graph.Var, lr float64, options ...Option) *LBFGS {
	s := settings{iterations: 20, history: 100, gradientTolerance: 1e-7, changeTolerance: 1e-9}
	s.configureOnly("LBFGS", options, "Iterations", "History", "Tolerances", "StrongWolfe")
	s.require(len(params) > 0, "there are no parameters")
	return &LBFGS{params: adopted(params), settings: s, stream: graph.NewStream(graph.NextSeed()), rate: lr}
}

// Iterations sets the most iterations in one step of L-BFGS, which also stops once it has
// evaluated the loss 1.25 times as often.
func Iterations(n int) Option {
	return Option{"Iterations", 0 < n && n <= math.MaxInt/5, func(s *settings) { s.iterations = n }}
}

// History sets how many past moves L-BFGS remembers, at most 10000. Each takes 16 bytes for each element of the parameters.
func History(n int) Option {
	return Option{"History", 0 < n && n <= 10000, func(s *settings) { s.history = n }}
}

// Tolerances ends a step of L-BFGS once no element of the gradient exceeds the first, or the
// loss or the parameters change by less than the second.
func Tolerances(gradient, change float64) Option {
	return Option{"Tolerances", nonNegative(gradient) && nonNegative(change), func(s *settings) {
		s.gradientTolerance, s.changeTolerance = gradient, change
	}}
}

// StrongWolfe makes L-BFGS search along each direction for a point that meets the strong Wolfe conditions.
func StrongWolfe() Option { return Option{"StrongWolfe", true, func(s *settings) { s.wolfe = true }} }

// Parameters is like [Optimizer.Parameters].
func (o *LBFGS) Parameters() []*graph.Var { return slices.Clone(o.params) }

// SetLearningRate sets the rate for later steps.
func (o *LBFGS) SetLearningRate(rate float64) {
	o.mu.mustTake("SetLearningRate")
	defer o.mu.Unlock()
	o.rate = rate
}

// Step runs some iterations, and returns the loss from before them. It calls f many times, with
// training tapes that read the points being tried and draw the same random numbers. Only the last
// call, at the starting point, has its assignments (such as running statistics) take effect,
// together with the new parameters. A step that fails in any iteration changes nothing.
func (o *LBFGS) Step(f func(t *graph.Tape) graph.Tensor, options ...graph.Option) (loss float64, err error) {
	if o.settings.invalid != nil {
		return 0, o.settings.invalid
	}
	if err := o.mu.take("Step"); err != nil {
		return 0, err
	}
	defer o.mu.Unlock()
	options = append([]graph.Option{graph.Training(), graph.WithStream(o.stream)}, options...)
	err = graph.Try(func() {
		requireRate(o.rate)
		evaluate := func(x graph.Tensor) point { return o.evaluate(f, x, options) }
		start := evaluate(graph.Tensor{})
		x, memory := o.iterate(start, evaluate)
		must(graph.Run(func(t *graph.Tape) (none graph.Tensor) {
			o.mu.lend(f, t)
			requireNoOrphan(t)
			if t.Dry() {
				memory = o.memory
			}
			requireOp.Apply([]int{theResult}, ops.IsFinite(flattened(o.assign(t, x))))
			return none
		}, options...))
		loss, o.memory = start.loss, memory
	})
	return loss, err
}

func must(x graph.Tensor, err error) graph.Tensor {
	if err != nil {
		panic(err)
	}
	return x
}

// A point is a value of the parameters, with the loss and gradient there.
type point struct {
	x, grad graph.Tensor
	loss    float64
}

// evaluate returns the point at x, or for the zero Tensor, at the parameters' present value.
func (o *LBFGS) evaluate(f func(t *graph.Tape) graph.Tensor, x graph.Tensor, options []graph.Option) (p point) {
	p.loss = must(graph.Run(func(t *graph.Tape) graph.Tensor {
		values := o.assign(t, x)
		loss := o.mu.lend(f, t)
		grads := autodiff.Grad(loss, values...)
		new(guard).requireFinite(loss, grads)
		p.x, p.grad = t.Keep(flattened(values)), t.Keep(flattened(grads))
		return loss
	}, append(options, graph.DryRun())...)).Item()
	return p
}

// assign gives the parameters their parts of x, unless that is the zero Tensor, and reads them.
func (o *LBFGS) assign(t *graph.Tape, x graph.Tensor) []graph.Tensor {
	values, start := make([]graph.Tensor, len(o.params)), 0
	for i, v := range o.params {
		if old := t.Read(v); x.Defined() && !v.Frozen() {
			part := ops.Slice(t.Watch(x), 0, start, start+old.Len())
			t.Assign(v, ops.Reshape(ops.Cast(part, old.DType()), old.Shape()...))
		}
		values[i] = readTrained(t, v)
		start += values[i].Len()
	}
	return values
}

func flattened(xs []graph.Tensor) graph.Tensor {
	parts := make([]graph.Tensor, len(xs))
	for i, x := range xs {
		parts[i] = ops.Cast(ops.Reshape(x, x.Len()), graph.Float64)
	}
	return ops.Concat(0, parts...)
}

// iterate returns where a step from p ends, and the memory for the next.
func (o *LBFGS) iterate(p point, evaluate func(graph.Tensor) point) (graph.Tensor, memory) {
	s, m := &o.settings, o.memory
	evaluations := s.iterations*5/4 - 1 // that are left
	for i := 1; largest(p.grad) > s.gradientTolerance; i++ {
		length := o.rate
		if m.iterations == 0 {
			length *= min(1, 1/ops.Asum(p.grad).Item())
		}
		m.learn(p.grad, s.history)
		direction := m.direction()
		m.move = ops.Mul(length, direction)
		if dot(p.grad, direction) > -s.changeTolerance {
			break
		}
		before := p.loss
		switch {
		case s.wolfe:
			search := lineSearch{from: p, direction: direction, evaluate: evaluate, budget: evaluations}
			found := search.run(length)
			p, m.move, evaluations = found.point, ops.Mul(found.length, direction), evaluations-search.evaluations
		case i == s.iterations:
			return ops.Add(p.x, m.move), m
		default:
			p, evaluations = evaluate(ops.Add(p.x, m.move)), evaluations-1
		}
		settled := largest(m.move) <= s.changeTolerance || math.Abs(p.loss-before) < s.changeTolerance
		if settled || i == s.iterations || evaluations <= 0 {
			break
		}
	}
	return p.x, m
}

func dot(x, y graph.Tensor) float64  { return ops.Dot(x, y).Item() }
func largest(x graph.Tensor) float64 { return ops.Max(ops.Abs(x)).Item() }
