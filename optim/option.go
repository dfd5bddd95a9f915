package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
)

// An Option is a setting of an optimizer. One that is out of range, or that the optimizer does
// not have, makes its Step return an error.
type Option struct {
	name  string
	valid bool
	apply func(*settings)
}

type settings struct {
	momentum, beta1, beta2, epsilon, decay float64
	nesterov                               bool
}

// Momentum makes SGD follow a sum of past gradients, which shrinks by the factor m at each step.
func Momentum(m float64) Option {
	return Option{"Momentum", nonNegative(m), func(s *settings) { s.momentum = m }}
}

// Nesterov makes SGD look ahead along its [Momentum].
func Nesterov() Option { return Option{"Nesterov", true, func(s *settings) { s.nesterov = true }} }

// Betas sets how slowly Adam's averages of the gradient and of its square move. Each is in
// [0, 1); the defaults are 0.9 and 0.999.
func Betas(beta1, beta2 float64) Option {
	valid := min(beta1, beta2) >= 0 && max(beta1, beta2) < 1
	return Option{"Betas", valid, func(s *settings) { s.beta1, s.beta2 = beta1, beta2 }}
}

// Epsilon sets what Adam adds to its divisor. It is positive; the default is 1e-8.
func Epsilon(e float64) Option {
	return Option{"Epsilon", nonNegative(e) && e > 0, func(s *settings) { s.epsilon = e }}
}

// WeightDecay adds d times each parameter to its gradient.
func WeightDecay(d float64) Option {
	return Option{"WeightDecay", nonNegative(d), func(s *settings) { s.decay = d }}
}

// configure applies the options of an optimizer that has the named ones.
func (s *settings) configure(optimizer string, options []Option, has ...string) error {
	for _, o := range options {
		switch {
		case !slices.Contains(has, o.name):
			return &graph.Error{Op: optimizer, Err: fmt.Errorf("%q is not one of its options, %v", o.name, has)}
		case !o.valid:
			return &graph.Error{Op: optimizer, Err: fmt.Errorf("option %s is out of range", o.name)}
		}
		o.apply(s)
	}
	return nil
}

func nonNegative(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }
