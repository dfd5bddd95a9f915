package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
)

// An Option is a setting of an optimizer. One that is out of range, or that the optimizer does
// not have, makes its Step return an error. Every [Optimizer] has [ClipNorm] and [ClipValue].
type Option struct {
	name  string
	valid bool
	apply func(*settings)
}

type settings struct {
	optimizer string
	invalid   error // the first mistake

	momentum, beta2, epsilon, decay float64 // momentum is also the first beta
	nesterov, centered, inPlace     bool
	clipping                        clipping

	iterations, history                int
	gradientTolerance, changeTolerance float64
	wolfe                              bool
}

// Momentum makes the updates follow past gradients too, whose weight shrinks by the factor m at each step.
func Momentum(m float64) Option {
	return Option{"Momentum", nonNegative(m), func(s *settings) { s.momentum = m }}
}

// Nesterov makes SGD look ahead along its [Momentum].
func Nesterov() Option { return Option{"Nesterov", true, func(s *settings) { s.nesterov = true }} }

// Betas sets how slowly the two averages of Adam, AdamW or Lion move. Each is in [0, 1).
func Betas(beta1, beta2 float64) Option {
	return Option{"Betas", fraction(beta1) && fraction(beta2), func(s *settings) { s.momentum, s.beta2 = beta1, beta2 }}
}

// Epsilon sets the positive number that keeps a divisor from being zero.
func Epsilon(e float64) Option {
	return Option{"Epsilon", positive(e), func(s *settings) { s.epsilon = e }}
}

// WeightDecay adds d times each parameter to its gradient. AdamW, Lion and Muon leave the gradient
// alone, and take d times the learning rate off each parameter, as a share of it.
func WeightDecay(d float64) Option {
	return Option{"WeightDecay", nonNegative(d), func(s *settings) { s.decay = d }}
}

// configure applies the options of an [Optimizer] that has the named ones.
func (s *settings) configure(optimizer string, options []Option, has ...string) {
	s.configureOnly(optimizer, options, append(has, "ClipNorm", "ClipValue")...)
}

// configureOnly is like configure, without the options for clipping.
func (s *settings) configureOnly(optimizer string, options []Option, has ...string) {
	s.optimizer = optimizer
	for _, o := range options {
		s.require(slices.Contains(has, o.name), "%q is not one of its options, %v", o.name, has)
		s.require(o.valid, "option %s is out of range", o.name)
		if s.invalid == nil {
			o.apply(s)
		}
	}
}

// require notes a mistake, unless ok.
func (s *settings) require(ok bool, format string, args ...any) {
	if !ok && s.invalid == nil {
		s.invalid = refusal(s.optimizer, format, args...)
	}
}

func refusal(op, format string, args ...any) error {
	return &graph.Error{Op: op, Err: fmt.Errorf(format, args...)}
}

func nonNegative(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }
func positive(v float64) bool    { return nonNegative(v) && v > 0 }
func fraction(v float64) bool    { return 0 <= v && v < 1 }
