package data

import (
	"cmp"
	"context"
	"iter"
	"sync"
)

// prefetched yields load(0) to load(count-1), and ends at the first error or when ctx is done. While the
// caller works on one batch, goroutines load up to ahead of the next. They have ended when the loop has.
func prefetched(ctx context.Context, count, ahead int, load func(context.Context, int) (Batch, error)) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var queue []func() (Batch, error)
		for i := range count {
			var batch Batch
			err := ctx.Err()
			if err == nil {
				for len(queue) <= ahead && i+len(queue) < count {
					next := i + len(queue)
					result := sync.OnceValues(func() (Batch, error) { return load(ctx, next) })
					if queue = append(queue, result); next > i {
						workers.Go(func() {
							defer func() { _ = recover() }() // result panics again for the caller, in its turn
							_, _ = result()
						})
					}
				}
				batch, err = queue[0]()
				queue[0], queue = nil, queue[1:]
			}
			if err = cmp.Or(ctx.Err(), err); err != nil {
				yield(Batch{}, err)
				return
			}
			if !yield(batch, nil) {
				return
			}
		}
	}
}
