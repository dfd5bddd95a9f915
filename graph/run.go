package graph

import (
	"cmp"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/watch"
)

// An Option changes how [Run] runs a pass.
type Option func(*Tape)

// Training makes the pass a training one: dropout is on, and norms use the batch's statistics.
func Training() Option { return func(t *Tape) { t.training = true } }

// On runs the pass on a device other than the default one, which TAPIR_DEVICE names.
// Ops on placed tensors stay on their own devices: see [Tensor.To].
func On(device backends.Device) Option { return func(t *Tape) { t.recording.device = device } }

// WithStream takes the pass's random numbers from s, and not from the stream that [Seed] sets.
func WithStream(s *Stream) Option { return func(t *Tape) { t.recording.draws.stream = s } }

// DryRun makes the pass compute what it returns and keeps, and change nothing: it sees its own
// assignments, but they do not take effect, and its random stream stays where it was.
func DryRun() Option { return func(t *Tape) { t.recording.dry = true } }

// MixedPrecision lets the pass's float32 matrix products and convolutions round their factors to
// bfloat16, on a device where that is faster. Sums, results, variables and all other ops stay in float32.
func MixedPrecision() Option { return func(t *Tape) { t.recording.mixed = true } }

// Run calls f with a new tape, computes the tensor that f returns, and commits the pass's
// assignments. f may return the zero Tensor if it has no result. If an op fails, Run returns
// its [*Error] and nothing has changed; any other panic in f keeps going, and changes nothing either.
//
// Passes that assign to the same variable take turns. One that has looked at values before it
// was overtaken by another cannot go on from there, so its f is called again. A pass inside that f
// which assigns variables then fails, and does not take effect twice.
func Run(f func(t *Tape) Tensor, options ...Option) (Tensor, error) {
	result, err := attempt(f, options, nil)
	if err == errOvertaken {
		return retry(f, options)
	}
	return result, err
}

func attempt(f func(t *Tape) Tensor, options []Option, c *claim) (result Tensor, err error) {
	t := newTape()
	r := t.recording
	for _, option := range options {
		option(t)
	}
	r.claim = c
	if session := watch.Current(); session != nil {
		r.follow(session, f)
	}
	if err := state.begin(r); err != nil {
		t.close()
		return Tensor{}, err
	}
	committed := false
	defer func() {
		if !committed {
			state.abort(r)
			r.draws.undo()
			if err != nil { // code that met the cancellation may have taken it for something else
				err = cmp.Or(r.cancelled(), err)
			}
			if c != nil {
				c.want(r)
			}
		}
		t.close()
	}()
	defer catch(&err)
	err = t.finish(f(t))
	committed = err == nil && !r.dry
	return t.result, err
}

// finish evaluates what the pass returns, keeps and assigns, and commits it.
func (t *Tape) finish(result Tensor) error {
	r := t.enter("Run")
	defer r.mu.Unlock()
	if r.failure != nil {
		return r.failure
	}
	if r.repeats() {
		return newError("Run", nil, errRepeated, nil)
	}
	if result.Defined() {
		t.resultIndex = t.indexOf("Run", result)
	}
	r.demands = r.demands[:0]
	for _, index := range r.keep {
		r.demand(index)
	}
	if result.Defined() {
		r.demand(t.resultIndex)
	}
	if err := r.evaluate(!r.dry); err != nil {
		return err
	}
	if result.Defined() {
		t.result = r.handOut(t.resultIndex)
	}
	if len(r.keep) > 0 {
		slices.Sort(r.keep)
		t.kept = make([]kept, len(r.keep))
		for i, index := range r.keep {
			t.kept[i] = kept{index, r.handOut(index)}
		}
	}
	return nil
}
