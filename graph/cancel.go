package graph

import "context"

// Context makes the pass give up soon after ctx is done, whether it is recording, computing or waiting
// for its turn. It then changes nothing, and its error wraps that of ctx. A plan that has begun to
// write [InPlace] runs to its end instead, and the pass succeeds. Work that a GPU has been given is not called back.
//
// Where another function starts the pass, as autodiff.ValueAndGrad does, apply the option to the tape:
//
//	graph.Context(ctx)(t)
func Context(ctx context.Context) Option {
	return func(t *Tape) { t.recording.context, t.recording.stop = ctx, ctx.Done() }
}

// cancelled returns the error of a pass whose context is done, and otherwise nil.
func (r *recording) cancelled() error {
	if !r.stop.Due() {
		return nil
	}
	return newError("Run", nil, r.context.Err(), nil)
}

// await waits until some variable is no longer busy, or the pass is cancelled. The caller holds c.mu.
func (c *clock) await(r *recording) error {
	if r.stop != nil {
		defer context.AfterFunc(r.context, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.turn.Broadcast()
		})()
	}
	c.turn.Wait()
	return r.cancelled()
}
