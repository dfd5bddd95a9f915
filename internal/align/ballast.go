package align

import (
	"sync/atomic"
	"time"

	"github.com/tapir/tapir/internal/pool"
)

// Go collects garbage each time that the heap doubles. A small program that runs ops outside a pass
// makes a tensor for each, so it would collect after every few and spend most of its time on that.
// While tensors come that fast, a block that is never touched spaces the collections out.
const (
	ballastBytes = 32 << 20
	churnTime    = 64 * time.Millisecond // for ballastBytes of tensors
)

var (
	churned, lapStart atomic.Int64
	started           = time.Now()
	ballast           pool.Pool[[]byte] // which drops it after a few seconds without use
)

// churn notes the allocation of n bytes.
func churn(n int) {
	if n > ballastBytes/4 {
		return
	}
	if total := churned.Add(int64(n)); total%ballastBytes >= int64(n) {
		return
	}
	if now := int64(time.Since(started)); now-lapStart.Swap(now) < int64(churnTime) {
		block := ballast.Get()
		if *block == nil {
			*block = uncleared(ballastBytes)
		}
		ballast.Put(block)
	}
}
