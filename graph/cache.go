package graph

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tapir/tapir/backends"
)

// A planCache holds plans under the traces that they were compiled from. Plans hold no inputs, so
// models of one shape share them. It forgets those used least recently, to stay within its limits,
// but always keeps the newest.
type planCache struct {
	mu            sync.Mutex
	entries       *simplelru.LRU[planKey, *cachedPlan]
	size, maxSize int // of all the plans
}

type planKey struct {
	hash   uint64
	device backends.Device
}

type cachedPlan struct {
	trace trace
	plan  *plan
}

var (
	plans = newPlanCache(1024, 1<<21)
	// These seldom come again, and are quickly put together from their pieces, which are among the others.
	piecewisePlans = newPlanCache(8, 1<<17)
)

func newPlanCache(maxPlans, maxSize int) *planCache {
	c := &planCache{maxSize: maxSize}
	c.entries, _ = simplelru.NewLRU(maxPlans, func(_ planKey, e *cachedPlan) { c.size -= e.plan.size })
	return c
}

// planFor returns the plan for a trace, making it if need be. A nil device is the default one.
func planFor(t *trace, device backends.Device) (*plan, error) {
	key := planKey{t.hash(), device}
	e := plans.find(key, t)
	if e == nil {
		e = piecewisePlans.find(key, t)
	}
	if e != nil {
		return e.plan, nil
	}
	actual, err := orDefault(device)
	if err != nil {
		return nil, err
	}
	cache, p := plans, (*plan)(nil)
	if c := cutterOf(t, actual); c != nil {
		cache, p = piecewisePlans, &plan{device: actual, derives: true, size: len(t.steps)}
		p.piecewise, err = c.cut(device)
	} else {
		p, err = compile(t, device)
	}
	if err != nil {
		return nil, err
	}
	return cache.add(key, t, p).plan, nil
}

// wholePlanFor is like planFor, but never cuts the trace.
func wholePlanFor(t *trace, device backends.Device) (*cachedPlan, error) {
	key := planKey{^t.hash(), device}
	if e := plans.find(key, t); e != nil {
		return e, nil
	}
	p, err := compile(t, device)
	if err != nil {
		return nil, err
	}
	return plans.add(key, t, p), nil
}

func (c *planCache) find(key planKey, t *trace) *cachedPlan {
	c.mu.Lock()
	e, ok := c.entries.Get(key)
	c.mu.Unlock()
	if ok && e.trace.equal(t) {
		return e
	}
	return nil
}

func (c *planCache) add(key planKey, t *trace, p *plan) *cachedPlan {
	p.identity = hashWord(key.hash, addressOf(placeOf(p.device)))
	e := &cachedPlan{t.clone(), p}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, e)
	for c.size += p.size; c.size > c.maxSize && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
	return e
}
