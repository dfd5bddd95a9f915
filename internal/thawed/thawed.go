// Package thawed finds the parameters that were unfrozen after their optimizer was made without them.
// Nothing would train those, and nothing else would show it.
package thawed

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/tapir/tapir/graph"
)

type key = weak.Pointer[graph.Var]

var (
	mu       sync.Mutex
	known    = map[key]bool{} // those that have been unfrozen or adopted
	orphans  = map[key]bool{} // those that have only been unfrozen
	anyThere atomic.Bool      // whether there are orphans
)

// Note records that a parameter has been unfrozen.
func Note(v *graph.Var) {
	change(func() {
		if k, first := meet(v); first {
			orphans[k] = true
		}
	})
}

// Adopt records that an optimizer has a parameter.
func Adopt(v *graph.Var) {
	change(func() {
		k, _ := meet(v)
		delete(orphans, k)
	})
}

// Orphan returns a parameter that t has read, that has been unfrozen and that no optimizer has, or nil.
func Orphan(t *graph.Tape) *graph.Var {
	if !anyThere.Load() {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	for v := range t.Vars {
		if orphans[weak.Make(v)] && !v.Frozen() {
			return v
		}
	}
	return nil
}

// meet makes v known until it is collected, and reports whether it was unknown.
func meet(v *graph.Var) (k key, first bool) {
	if k = weak.Make(v); known[k] {
		return k, false
	}
	known[k] = true
	runtime.AddCleanup(v, func(k key) { change(func() { delete(known, k); delete(orphans, k) }) }, k)
	return k, true
}

func change(f func()) {
	mu.Lock()
	defer mu.Unlock()
	f()
	anyThere.Store(len(orphans) > 0)
}
