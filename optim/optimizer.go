package optim

import (
	"slices"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/thawed"
)

// An Optimizer updates a set of parameters. Any goroutine may use it; steps take turns.
type Optimizer struct {
	groups   []*group
	clipping clipping
	inPlace  bool
	stream   *graph.Stream
	options  []graph.Option

	mu          turn
	invalid     error       // what is wrong with the settings
	params      []parameter `tapir:"-"`
	team        Team        `tapir:"-"` // or nil
	accumulated bool        // whether gradients are waiting for Update

	// Scratch space for a step.
	values, grads, operands, results []graph.Tensor
	dry                              bool // whether its pass changes nothing
	guard
}

func newOptimizer(params []*graph.Var, rate float64, r rule, s *settings) *Optimizer {
	g := &group{rule: r, base: rate}
	o := newEmpty(s, []*group{g})
	for _, v := range adopted(params) {
		o.params = append(o.params, parameter{variable: v, group: g, state: make([]*graph.Var, len(r.states))})
	}
	return o
}

// newEmpty returns an optimizer that has no parameters yet.
func newEmpty(s *settings, groups []*group) *Optimizer {
	s.require(!s.inPlace || s.clipping.norm == 0, "option ClipNorm needs all the gradients at once, so it does not go with InPlace")
	o := &Optimizer{groups: groups, clipping: s.clipping, inPlace: s.inPlace, invalid: s.invalid}
	o.stream = graph.NewStream(graph.NextSeed())
	o.options = []graph.Option{graph.Training(), graph.WithStream(o.stream)}
	return o
}

// adopted returns each of params once, and notes that an optimizer has it.
func adopted(params []*graph.Var) []*graph.Var {
	each := distinct(params)
	for _, v := range each {
		if v != nil { // which the first step refuses
			thawed.Adopt(v)
		}
	}
	return each
}

// distinct returns each of params once, in order.
func distinct(params []*graph.Var) (each []*graph.Var) {
	seen := make(map[*graph.Var]bool, len(params))
	for _, v := range params {
		if !seen[v] {
			seen[v], each = true, append(each, v)
		}
	}
	return each
}

// Step calls f with a training tape, updates the parameters to lower the loss that f returns,
// and returns that loss. A parameter that is frozen, or that the loss does not depend on, is left alone.
//
// If an op fails, the loss reaches no parameter, or the loss or a gradient is NaN or infinite,
// Step returns an error. The parameters, the optimizer, its schedule and its random stream are
// then as before, unless it is [InPlace].
//
// It is an error for f to step or save this optimizer.
func (o *Optimizer) Step(f func(t *graph.Tape) graph.Tensor, options ...graph.Option) (float64, error) {
	if err := o.mu.take("Step"); err != nil {
		return 0, err
	}
	defer o.mu.Unlock()
	if o.inPlace {
		options = append([]graph.Option{graph.InPlace()}, options...)
	}
	loss, err := o.run(options, func(t *graph.Tape) graph.Tensor {
		if o.accumulated {
			graph.Fail("Step", nil, "accumulated gradients are waiting: call Update or DiscardGradients")
		}
		loss := o.forward(t, f)
		if o.inPlace {
			o.updateEach(t, loss)
			return loss
		}
		loss = o.backward(loss)
		o.requireFinite(loss, o.grads)
		o.updateAll(t)
		return loss
	})
	if err != nil {
		return 0, err
	}
	if !o.dry {
		o.advance()
	}
	return loss.Item(), nil
}

// run runs a training pass.
func (o *Optimizer) run(options []graph.Option, f func(t *graph.Tape) graph.Tensor) (graph.Tensor, error) {
	if o.invalid != nil {
		return graph.Tensor{}, o.invalid
	}
	if o.team != nil {
		return o.team.Run(f, slices.Concat(o.options, options))
	}
	return graph.Run(f, append(o.options, options...)...)
}

// forward reads the parameters into o.values, and records the loss.
func (o *Optimizer) forward(t *graph.Tape, f func(t *graph.Tape) graph.Tensor) graph.Tensor {
	o.values, o.dry = o.values[:0], t.Dry()
	for i := range o.params {
		o.values = append(o.values, readTrained(t, o.params[i].variable))
	}
	loss := o.mu.lend(f, t)
	requireNoOrphan(t)
	return loss
}

// backward records the gradients into o.grads, and returns the loss that they are of.
func (o *Optimizer) backward(loss graph.Tensor) graph.Tensor {
	if o.team != nil {
		loss, o.grads = o.team.Gradients(loss, o.values)
	} else {
		o.grads = autodiff.AppendGrad(o.grads[:0], loss, o.values...)
	}
	return loss
}

// begin fixes the rates for an update.
func (o *Optimizer) begin() {
	for _, g := range o.groups {
		g.begin()
	}
}

// updateAll records the updates for o.grads.
func (o *Optimizer) updateAll(t *graph.Tape) {
	o.begin()
	if o.clipping != (clipping{}) {
		o.clip()
	}
	for i, grad := range o.grads {
		if grad.Defined() && o.owns(i) {
			o.update(t, &o.params[i], grad)
		}
	}
	if o.team != nil {
		o.team.Publish(t, o.grads)
	}
}

// advance counts a successful update by o.grads.
func (o *Optimizer) advance() {
	for i, grad := range o.grads {
		if grad.Defined() {
			o.params[i].steps++
		}
	}
	for _, g := range o.groups {
		g.advance()
	}
}
