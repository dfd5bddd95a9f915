package optim

import (
	"fmt"
	"sync"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/pieces"
)

// An Average is an exponential moving average of some variables. Any goroutine may use it.
type Average struct {
	decay  float64
	params []*graph.Var `tapir:"-"`

	mu        sync.Mutex
	averages  []*graph.Var `tapir:"-"` // each nil until it is needed
	residuals []residual   `tapir:"-"` // of the averages, while the parameters hold them
	updates   int
	swapped   bool
}

// NewAverage returns a moving average of params, with a decay in [0, 1] such as 0.999.
func NewAverage(params []*graph.Var, decay float64) *Average {
	params = distinct(params)
	return &Average{decay: decay, params: params, averages: make([]*graph.Var, len(params)), residuals: make([]residual, len(params))}
}

// Update moves each average a share of 1-decay towards its parameter, or the first time, all the
// way. Call it after each step.
func (a *Average) Update(options ...graph.Option) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.swapped {
		return refusal("Average.Update", "the parameters hold the averages: call Swap again first")
	}
	if !nonNegative(a.decay) || a.decay > 1 {
		return refusal("Average.Update", "the decay %v is not in [0, 1]", a.decay)
	}
	return a.assign(options, func() { a.updates++ }, func(param, average graph.Tensor) (_, next graph.Tensor) {
		if !param.DType().IsFloat() || a.updates == 0 {
			return graph.Tensor{}, param
		}
		return graph.Tensor{}, lerp(average, param, 1-a.decay)
	})
}

// Swap exchanges the parameters and their averages, all at one moment. Call it to evaluate or save
// the averaged model, and again before training goes on. It is an error before the first Update.
func (a *Average) Swap(options ...graph.Option) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.updates == 0 {
		return refusal("Average.Swap", "there are no averages yet: call Update first")
	}
	return a.assign(options, func() { a.swapped = !a.swapped }, func(param, average graph.Tensor) (_, _ graph.Tensor) { return average, param })
}

// assign gives each parameter and average what f returns for them, and calls done if that takes effect.
// The zero Tensor leaves the parameter alone.
func (a *Average) assign(options []graph.Option, done func(), f func(param, average graph.Tensor) (_, _ graph.Tensor)) error {
	var dry bool
	_, err := graph.Run(func(t *graph.Tape) (none graph.Tensor) {
		dry = t.Dry()
		for i, v := range a.params {
			stored := t.Read(v)
			param, average := f(a.residuals[i].restored(t, stored), readLike(t, &a.averages[i], stored))
			if t.Assign(a.averages[i], average); param.Defined() {
				t.Assign(v, a.residuals[i].rounded(t, param, stored.DType()))
			}
		}
		return none
	}, options...)
	if err == nil && !dry {
		done()
	}
	return err
}

// State implements [graph.Stateful].
func (a *Average) State() map[string]graph.Tensor { return pieces.State(&a.mu, a.pieces) }

// PrepareState implements [graph.Stateful].
func (a *Average) PrepareState(state map[string]graph.Tensor) (commit func(), err error) {
	return pieces.Prepare(&a.mu, a.pieces, state)
}

func (a *Average) pieces() pieces.List {
	l := pieces.List{"updates": pieces.Count(&a.updates), "swapped": pieces.Scalar(&a.swapped, nil)}
	for i, v := range a.params {
		prefix := fmt.Sprintf("params.%d.", i)
		l[prefix+"average"] = companion(&a.averages[i], v)
		a.residuals[i].addTo(l, prefix, v)
	}
	return l
}
