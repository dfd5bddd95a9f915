package fuse

import (
	"slices"

	"github.com/tapir/tapir/backends/internal/loop"
)

// A recurrent cell or a gated unit cuts the columns of a product into parts, and combines those.
// Once the product is folded, all that is its epilogue, and the parts need never be stored.

// foldProducts merges each such loop into the product just before it.
func (f *fuser) foldProducts() {
	var readers map[*loop.Buffer]int
	for i := 1; i < len(f.Steps); i++ {
		host, guest := f.Steps[i-1], f.Steps[i]
		parts := f.partsCombined(host, guest)
		if parts < 2 {
			continue
		}
		merged := f.attach(host.Loop.Fold(parts), guest.Loop)
		if merged == nil {
			continue
		}
		if readers == nil {
			readers = f.countReaders()
		}
		merged = merged.Prune(func(s loop.Sink) bool {
			b := merged.Accesses[s.Access].Buffer
			return b.Role == loop.Output || readers[b] != 1 || !slices.Contains(reads(guest), b) || slices.Contains(writes(guest), b)
		})
		if len(merged.Code) <= maxCode && len(merged.Accesses) <= f.MaxAccesses && len(merged.Sums()) == parts {
			host.Loop, guest.Loop = merged, loop.New(nil)
		}
	}
	f.Steps = slices.DeleteFunc(f.Steps, func(s *Step) bool { return s.Loop != nil && len(s.Loop.Sinks) == 0 })
}

// partsCombined returns at how many places a guest reads the result of a matrix product, if that can be folded as many times.
func (f *fuser) partsCombined(host, guest *Step) int {
	if host.Loop == nil || guest.Loop == nil || guest.Pinned || len(host.Loop.Sums()) != 1 || len(host.Loop.Axes(true)) != 1 {
		return 0
	}
	results := writes(host)
	if slices.ContainsFunc(writes(guest), func(b *loop.Buffer) bool { return slices.Contains(results, b) }) {
		return 0
	}
	parts := len(slices.DeleteFunc(guest.Loop.Loads(), func(a loop.Access) bool { return !slices.Contains(results, a.Buffer) }))
	columns, lanes := host.Loop.Shape[len(host.Loop.Shape)-1], f.VectorBytes/host.Loop.DType().Size()
	const manyVectors = 4 // beside which a last one that is not full matters little
	if !f.Folds || parts == 0 || parts > loop.MaxSums || columns%parts != 0 || columns/parts%lanes != 0 && columns/parts < manyVectors*lanes {
		return 0
	}
	return parts
}

// countReaders returns how many steps read each buffer.
func (f *fuser) countReaders() map[*loop.Buffer]int {
	counts, latest := map[*loop.Buffer]int{}, map[*loop.Buffer]*Step{}
	for _, s := range f.Steps {
		for _, b := range reads(s) {
			if latest[b] != s {
				counts[b], latest[b] = counts[b]+1, s
			}
		}
	}
	return counts
}
