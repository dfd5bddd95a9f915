// Package derived keeps what plans compute from weights alone, such as packed copies, for as long
// as those weights stay the same.
package derived

import (
	"slices"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/interrupt"
)

// A Plan is a backend's plan that has such work.
type Plan interface {
	// RunDeriving is like the plan's Run, but returns [interrupt.Err] soon after stop is due. stores has
	// the store of each lasting input, in that input's place. Where one is nil or missing, nothing is kept.
	RunDeriving(stop interrupt.Signal, inputs, outputs [][]byte, stores []*Store) error
}

// A Store belongs to one value, and holds what was derived from it. The zero Store is ready for use,
// and any goroutine may use it.
type Store struct {
	stamp   atomic.Pointer[stamp] // nil until it has been asked for
	entries atomic.Pointer[[]entry]

	mu     sync.Mutex // is held while an entry is made
	unused [][]byte
}

type entry struct {
	recipe Recipe
	others []*stamp // of the sources after the first
	data   []byte
}

// A stamp tells one value from all others, by its address.
type stamp struct{ expired atomic.Bool }

// outdated reports whether one of the entry's values is gone, so that nothing can be using it or ask for it again.
func (e entry) outdated() bool {
	return slices.ContainsFunc(e.others, func(s *stamp) bool { return s.expired.Load() })
}

// A Recipe names a computation. Plans that have the same one share its result.
type Recipe = unique.Handle[string]

// maxEntries bounds the memory that one value can hold on to.
const maxEntries = 16

// Get returns the result of a recipe on the values of some stores. If there is none yet, it has
// fill make one of this size. The caller must not change it, or use it after one of them is renewed.
// It is nil if the machine has no room for it.
func Get(recipe Recipe, sources []*Store, size int, fill func(data []byte)) []byte {
	s, others := sources[0], sources[1:]
	if data := s.find(recipe, others); data != nil {
		return data
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if data := s.find(recipe, others); data != nil {
		return data
	}
	e, kept := entry{recipe: recipe}, s.prune()
	if i := slices.IndexFunc(s.unused, func(data []byte) bool { return len(data) == size }); i >= 0 {
		e.data = s.unused[i]
		s.unused = slices.Delete(s.unused, i, i+1)
	} else if e.data, _ = align.Allocate(size); e.data == nil {
		return nil
	}
	for _, other := range others {
		e.others = append(e.others, other.identity())
	}
	fill(e.data)
	all := append([]entry{e}, kept...)
	all = all[:min(len(all), maxEntries)]
	s.entries.Store(&all)
	return e.data
}

// Renew makes s the store of another value, and keeps its memory for that. Nothing may be using it.
func (s *Store) Renew() {
	clear(s.unused)
	s.unused = s.unused[:0]
	for _, e := range s.all() {
		s.unused = append(s.unused, e.data)
	}
	if old := s.stamp.Swap(nil); old != nil {
		old.expired.Store(true)
	}
	s.entries.Store(nil)
}

// prune drops the outdated entries, keeps their memory for new ones, and returns the rest. The caller holds s.mu.
func (s *Store) prune() (kept []entry) {
	for _, e := range s.all() {
		if !e.outdated() {
			kept = append(kept, e)
		} else if len(s.unused) < maxEntries {
			s.unused = append(s.unused, e.data)
		}
	}
	s.entries.Store(&kept)
	return kept
}

func (s *Store) all() []entry {
	if all := s.entries.Load(); all != nil {
		return *all
	}
	return nil
}

func (s *Store) find(recipe Recipe, others []*Store) []byte {
	for _, e := range s.all() {
		if e.recipe == recipe && slices.EqualFunc(e.others, others, func(was *stamp, is *Store) bool { return was == is.identity() }) {
			return e.data
		}
	}
	return nil
}

func (s *Store) identity() *stamp {
	if s.stamp.Load() == nil {
		s.stamp.CompareAndSwap(nil, new(stamp))
	}
	return s.stamp.Load()
}
