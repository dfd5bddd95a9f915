package optim

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An Optimizer updates a set of parameters. Any goroutine may use it; steps take turns.
type Optimizer struct {
	rule    rule
	rate    atomic.Uint64 // the bits of a float64
	invalid error         // what was wrong with the settings

	mu      sync.Mutex
	params  []parameter
	options []graph.Option

	// Scratch space for a step.
	values, grads, operands, results []graph.Tensor
	attr                             []int
}

// A rule is the update of one parameter. Its op takes the gradient, the parameter, the
// parameter's state and the scalars, and returns the new parameter and the new state.
type rule struct {
	op     *graph.Op
	attr   []int
	states int // how many tensors, of the parameter's type and at first zero
	// scalars appends the op's scalars for a parameter's step-th update, counting from 1.
	scalars func(dst []float64, rate float64, step int) []float64
}

type parameter struct {
	variable *graph.Var
	state    []*graph.Var
	steps    int
	scalars  []float64 // scratch space
}

func newOptimizer(params []*graph.Var, rate float64, r rule, invalid error) *Optimizer {
	o := &Optimizer{rule: r, invalid: invalid}
	o.options = []graph.Option{graph.Training(), graph.WithStream(graph.NewStream(graph.NextSeed()))}
	o.SetLearningRate(rate)
	seen := make(map[*graph.Var]bool, len(params))
	for _, v := range params {
		if !seen[v] {
			seen[v], o.params = true, append(o.params, parameter{variable: v})
		}
	}
	return o
}

// LearningRate returns the rate that the next step will use.
func (o *Optimizer) LearningRate() float64 { return math.Float64frombits(o.rate.Load()) }

// SetLearningRate sets the rate for later steps. That needs no new plan.
func (o *Optimizer) SetLearningRate(rate float64) { o.rate.Store(math.Float64bits(rate)) }

// Step calls f with a training tape, updates the parameters to lower the loss that f returns,
// and returns that loss. A parameter that the loss does not depend on is left alone.
//
// If an op fails, the loss reaches no parameter, or the loss or a gradient is NaN or infinite,
// Step returns an error. The parameters, the optimizer and its random stream are then as before.
func (o *Optimizer) Step(f func(t *graph.Tape) graph.Tensor, options ...graph.Option) (float64, error) {
	if o.invalid != nil {
		return 0, o.invalid
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	loss, err := graph.Run(func(t *graph.Tape) graph.Tensor { return o.record(t, f) }, append(o.options, options...)...)
	if err != nil {
		return 0, err
	}
	for i, grad := range o.grads {
		if grad.Defined() {
			o.params[i].steps++
		}
	}
	return loss.Item(), nil
}

// record records a whole step, and returns its loss.
func (o *Optimizer) record(t *graph.Tape, f func(t *graph.Tape) graph.Tensor) graph.Tensor {
	o.values = o.values[:0]
	for _, p := range o.params {
		o.values = append(o.values, t.Read(p.variable))
	}
	loss := f(t)
	rate := o.LearningRate()
	if !nonNegative(rate) {
		graph.Fail("Step", nil, "the learning rate %v is negative or not finite", rate)
	}
	o.grads = autodiff.AppendGrad(o.grads[:0], loss, o.values...)
	o.requireFinite(loss)
	for i, grad := range o.grads {
		if grad.Defined() {
			o.update(t, &o.params[i], grad, rate)
		}
	}
	return loss
}

func (o *Optimizer) update(t *graph.Tape, p *parameter, grad graph.Tensor, rate float64) {
	value := t.Read(p.variable)
	if p.state == nil {
		for range o.rule.states {
			p.state = append(p.state, graph.NewVar(ops.Zeros(value.DType(), value.Shape()...)))
		}
	}
	o.operands = append(o.operands[:0], grad, value)
	for i, v := range p.state {
		state := t.Read(v)
		if !state.SameShape(value) {
			graph.Fail("Step", []graph.Tensor{state, value}, "a parameter has changed shape: make a new optimizer")
		}
		if state.DType() != value.DType() {
			p.state[i] = graph.NewVar(ops.Cast(v.Value(), value.DType()))
			state = t.Read(p.state[i])
		}
		o.operands = append(o.operands, state)
	}
	p.scalars = o.rule.scalars(p.scalars[:0], rate, p.steps+1)
	for _, s := range p.scalars {
		o.operands = append(o.operands, graph.ScalarOf(value.DType(), backends.FloatScalar(s)))
	}
	o.results = o.rule.op.Append(o.results[:0], o.rule.attr, o.operands...)
	t.Assign(p.variable, o.results[0])
	for i, v := range p.state {
		t.Assign(v, o.results[1+i])
	}
}
