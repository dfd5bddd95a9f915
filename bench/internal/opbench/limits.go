package opbench

import (
	"bytes"
	"runtime"
	"sync"
	"time"
)

// Limits are the most that the machine can do.
type Limits struct {
	FLOPS     float64 // in float32; float64 has half
	Bandwidth float64 // bytes read and written in a second, in main memory
}

// uncachedBytes is more than the caches hold.
const uncachedBytes = 256 << 20

// MeasureBandwidth returns the best rate of copying main memory on all cores, counting bytes read and written.
func MeasureBandwidth() (best float64) {
	cores := runtime.GOMAXPROCS(0)
	share := uncachedBytes / cores
	// Pages that have never been written are all one page, which would read too fast.
	from, to := bytes.Repeat([]byte{1}, cores*share), make([]byte, cores*share)
	for range 8 {
		var all sync.WaitGroup
		start := time.Now()
		for core := range cores {
			all.Go(func() { copy(to[core*share:], from[core*share:][:share]) })
		}
		all.Wait()
		best = max(best, float64(2*len(from))/time.Since(start).Seconds())
	}
	return best
}

// reachedShare is the share of a limit at which there is nothing left to gain.
const reachedShare = 0.85

// reached reports whether a row runs at the limit of the arithmetic units or of main memory.
func (l Limits) reached(r Row) bool {
	peak := l.FLOPS * 4 / float64(r.DType.Size())
	return r.FLOPs/r.Tapir >= reachedShare*peak || float64(r.Bytes)/r.Tapir >= reachedShare*l.Bandwidth
}
