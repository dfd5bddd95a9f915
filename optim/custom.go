package optim

import "github.com/tapir/tapir/graph"

// A Rule defines an optimizer of your own.
type Rule struct {
	// State names the tensors that are kept for each parameter. They have its type and shape, and start at zero.
	// For a 16-bit parameter, they and all the tensors of an [Update] are float32.
	State []string
	// Update returns a parameter's new value. It is called on every step, so it may use any Go values.
	Update func(u Update) graph.Tensor
}

// An Update is what a [Rule] knows of one parameter in one step.
type Update struct {
	Parameter, Gradient graph.Tensor
	State               []graph.Tensor // in the order of [Rule.State]; replace an element to change it
	Rate                float64        // the learning rate
	Step                int            // which update of this parameter it is, counting from 1
}

// New returns an optimizer that follows a rule. Its options are [ClipNorm] and [ClipValue].
func New(params []*graph.Var, lr float64, r Rule, options ...Option) *Optimizer {
	var s settings
	s.configure("New", options)
	s.require(r.Update != nil, "the rule has no Update")
	taken := map[string]bool{stepsName: true, sumName: true, summedName: true}
	for _, name := range r.State {
		s.require(!taken[name], "the name %q is taken", name)
		taken[name] = true
	}
	return newOptimizer(params, lr, rule{states: append([]string{}, r.State...), custom: r.Update}, &s)
}
