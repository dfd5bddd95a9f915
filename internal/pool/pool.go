// Package pool keeps working memory for reuse.
package pool

import (
	"slices"
	"sync"
	"time"
)

const idleLimit = 2 * time.Second

// A Pool hands out values of T and takes them back. Unlike a sync.Pool, it makes a new value
// only when all are in use, which matters where one value is an arena of many megabytes.
// Values that stay unused for a few seconds are dropped. The zero Pool is ready for use.
type Pool[T any] struct {
	mu       sync.Mutex
	free     []*T
	unused   int // how many at the front of free have not been taken since the last sweep
	sweeping bool
}

// Get returns the value put back last, or else a new zero value.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.free) - 1
	if last < 0 {
		return new(T)
	}
	v := p.free[last]
	p.free[last], p.free, p.unused = nil, p.free[:last], min(p.unused, last)
	return v
}

// Put hands v back.
func (p *Pool[T]) Put(v *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, v)
	if !p.sweeping {
		p.sweeping = true
		stocked.Store(p, nil)
		time.AfterFunc(idleLimit, p.sweep)
	}
}

// stocked has the pools that are sweeping, which are all that can hold anything.
var stocked sync.Map

// Drain drops the unused values of all pools.
func Drain() {
	for p := range stocked.Range {
		p.(interface{ drain() }).drain()
	}
}

func (p *Pool[T]) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free, p.unused = nil, 0
}

func (p *Pool[T]) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = slices.Delete(p.free, 0, p.unused)
	p.unused = len(p.free)
	if p.sweeping = p.unused > 0; p.sweeping {
		time.AfterFunc(idleLimit, p.sweep)
	} else {
		stocked.Delete(p)
	}
}
