package tiling

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A product leaves memory idle, and the loops between products wait for it. So each product of a
// band fetches what its slice will need up to and in the next one, and the last, what the next slice starts with.

// minFetchWork is the fewest vector multiply-adds that hide the fetching of a cache line.
const minFetchWork = 24

// maxFetches is how many pointers a product can spare for it.
const maxFetches = 3

// A need is memory that a slice touches for the first time.
type need struct {
	kernel int
	access loop.Access // over the grid of its member
	grid   []int
	kernel.Fetch
}

// needsOf returns the far memory of a member's slices, unless the band has met it already.
func (b *band) needsOf(m member, at int, met []need) []need {
	if b.tooLarge < math.MaxInt {
		return nil
	}
	for _, a := range m.Accesses {
		if b.private[a.Buffer] != nil || !m.varies(a) || a.Buffer.Role == loop.Counter || a.Buffer.Bytes() < b.MinBytes || a.Shifts != nil {
			continue
		}
		n, ok := needOf(m, a)
		if n.kernel = at; ok && !slices.ContainsFunc(met, func(other need) bool { return other.access.SameStart(a) && other.Rows >= n.Rows }) {
			met = append(met, n)
		}
	}
	return met
}

// needOf reports false unless a slice of the access is rows that lie evenly apart.
func needOf(m member, a loop.Access) (n need, ok bool) {
	l := loop.Copy(m.Shape[m.grid:], a.With(a.Strides[m.grid:]), a.With(a.Strides[m.grid:]))
	axes := slices.DeleteFunc(loop.Span(len(l.Shape)), func(axis int) bool { return l.Accesses[0].Strides[axis] == 0 })
	l = l.Reorder(loop.MemoryOrder(l.Shape, axes, l.Accesses[0])).Coalesce()
	strides, size := l.Accesses[0].Strides, a.Buffer.DType.Size()
	n = need{access: a.With(a.Strides[:m.grid]), grid: m.Shape[:m.grid]}
	switch {
	case len(strides) == 1 && strides[0] == 1:
		n.Fetch = kernel.Fetch{Rows: ceilDiv(l.Shape[0]*size, align.Line), Stride: align.Line, Lines: 1}
	case len(strides) == 2 && strides[1] == 1 && strides[0] > 0:
		n.Fetch = kernel.Fetch{Rows: l.Shape[0], Stride: strides[0] * size, Lines: ceilDiv(l.Shape[1]*size, align.Line)}
	}
	return n, n.Rows > 0
}

// fetchAhead shares out the needs of a band's tile among its products.
func (t *Tiler) fetchAhead(tile *Tile, needs []need) {
	var products []int
	first := 0
	for _, length := range tile.Runs {
		// Winograd's products, which share a run with their transforms, are too short to hide anything.
		if k := tile.Kernels[first]; length == 1 && k.Rows > 0 && k.Tasks() == tile.Tasks() {
			products = append(products, first)
		}
		first += length
	}
	room := map[int]int{} // in cache lines
	for _, i := range products {
		room[i] = tile.Kernels[i].Len() / tile.Tasks() / t.lanes(tile.Kernels[i].Loop) / minFetchWork
	}
	for _, n := range needs {
		// The latest product before the need that has room for it, going round to the slice before.
		before, _ := slices.BinarySearch(products, n.kernel)
		for back := 1; back <= min(len(products), 3); back++ {
			i := products[(before-back+len(products))%len(products)]
			k := &tile.Kernels[i]
			strides, _, ok := backends.View(backends.Reshape, nil, n.grid, n.access.Strides, k.Shape[:k.Grid])
			if !ok || room[i] < n.Rows*n.Lines || len(k.Fetches) == maxFetches {
				continue
			}
			room[i] -= n.Rows * n.Lines
			n.Access = len(k.Accesses)
			k.Accesses = append(k.Accesses, n.access.With(append(strides, make([]int, len(k.Shape)-k.Grid)...)))
			if back > before {
				n.Skip = n.access.Strides[len(n.grid)-1] * n.access.Buffer.DType.Size()
			}
			k.Fetches = append(k.Fetches, n.Fetch)
			break
		}
	}
}
