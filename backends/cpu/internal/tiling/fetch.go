package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A kernel that computes much leaves memory idle, and the others wait for it. So in a task of several kernels, such
// a one fetches what the task will need next, and the last ones fetch what the next task starts with.

const (
	minFetchWork    = 12        // the fewest vector instructions that hide the fetching of a cache line
	minFetcherCost  = 100       // of a loop that is not a product, at one index
	maxFetches      = 3         // how many pointers a kernel can spare
	maxFetchLead    = 6         // how many such kernels ahead of its use memory may be fetched
	minFetchedLines = 64        // that are worth a pointer
	minFarBytes     = 768 << 10 // of a buffer that will not be in the cache
)

// A need is memory that a task touches for the first time.
type need struct {
	kernel int         // the first that may touch it
	access loop.Access // over the grid of its member
	grid   []int
	kernel.Fetch
}

func (n need) lines() int { return n.Rows * n.Lines }

// needsOf adds the far memory of a member's slices to that which has been met already.
func needsOf(m member, at int, met []need, private map[*loop.Buffer]*loop.Buffer) []need {
	for _, a := range m.Accesses {
		if private[a.Buffer] != nil || !m.varies(a) || a.Buffer.Role == loop.Counter || a.Buffer.Role == loop.Private || a.Buffer.Bytes() < minFarBytes || a.Shifts != nil {
			continue
		}
		n, ok := needOf(m, a)
		covers := func(other need) bool { return other.access.SameStart(a) && other.lines() >= n.lines() }
		if n.kernel = at; ok && n.lines() >= minFetchedLines && !slices.ContainsFunc(met, covers) {
			met = append(met, n)
		}
	}
	return met
}

// needOf reports false unless a slice of the access is rows that lie evenly apart. Axes may overlap, as windows
// do, and a row may have small gaps.
func needOf(m member, a loop.Access) (n need, ok bool) {
	length, rows, stride := 1, 1, 0
	for _, axis := range slices.Backward(loop.MemoryOrder(m.Shape, loop.Span(len(m.Shape))[m.grid:], a)) {
		switch step, steps := a.Strides[axis], m.Shape[axis]-1; {
		case step == 0 || steps == 0:
		case step < 0:
			return n, false
		case rows == 1 && 4*step <= 5*length:
			length += steps * step
		case rows == 1:
			rows, stride = steps+1, step
		case step%stride == 0 && 4*step <= 5*rows*stride:
			rows += steps * step / stride
		default:
			return n, false
		}
	}
	size := a.Buffer.DType.Size()
	n = need{access: a.With(a.Strides[:m.grid]), grid: m.Shape[:m.grid]}
	n.Fetch = kernel.Fetch{Rows: rows, Stride: stride * size, Lines: ceilDiv(length*size, align.Line)}
	if rows == 1 {
		n.Fetch = kernel.Fetch{Rows: n.Lines, Stride: align.Line, Lines: 1}
	}
	return n, rows == 1 || length > 1
}

// fetchAhead shares out the needs of a tile among the kernels that have time for them.
func (t *Tiler) fetchAhead(tile *Tile, needs []need) {
	room := make([]int, len(tile.Kernels)) // in cache lines, for a task
	for i, k := range tile.Kernels {
		if work := k.Len() / tile.Tasks() / t.lanes(k.Loop); k.Rows > 0 {
			room[i] = work / minFetchWork
		} else if k.Cost() >= minFetcherCost && !k.Across && !slices.Contains(k.Reduced, true) {
			room[i] = work * k.Cost() / minFetchWork
		}
	}
	for i := range needs {
		n := &needs[i]
		n.kernel += max(slices.IndexFunc(tile.Kernels[n.kernel:], func(k kernel.Spec) bool { return slices.Contains(k.Buffers(nil), n.access.Buffer) }), 0)
		if tile.Kernels[n.kernel].Rows == 0 {
			room[n.kernel] = 0
		}
	}
	var fetchers []int
	for i := range room {
		if room[i] > 0 {
			fetchers = append(fetchers, i)
		}
	}
	for _, n := range needs {
		// The latest before the need that have room for it, going round to the task before.
		before, _ := slices.BinarySearch(fetchers, n.kernel)
		for back := 1; back <= min(len(fetchers), maxFetchLead) && n.Rows > 0; back++ {
			i, part := fetchers[(before-back+len(fetchers))%len(fetchers)], n
			if part.Rows = min(n.Rows, room[i]/n.Lines); part.Rows < n.Rows && part.lines() < minFetchedLines {
				continue
			}
			if back > before {
				part.Skip += n.access.Strides[len(n.grid)-1] * n.access.Buffer.DType.Size()
			}
			if part.giveTo(&tile.Kernels[i], tile.Tasks()) {
				room[i], n.Rows, n.Skip = room[i]-part.lines(), n.Rows-part.Rows, n.Skip+part.Rows*n.Stride
			}
		}
	}
}

// giveTo makes a kernel fetch the need, if it can. One that is called several times in a task fetches a part each time.
func (n need) giveTo(k *kernel.Spec, count int) bool {
	own := 0 // the first axis of the kernel's grid that does not count tasks
	for k.Count(loop.Span(own)) < count {
		own++
	}
	strides, _, ok := backends.View(backends.Reshape, nil, n.grid, n.access.Strides, k.Shape[:own])
	if n.Rows /= k.Tasks() / count; !ok || n.Rows == 0 || len(k.Fetches) == maxFetches {
		return false
	}
	for _, stride := range backends.RowMajor(k.Shape[own:k.Grid]) {
		strides = append(strides, stride*n.Rows*n.Stride/n.access.Buffer.DType.Size())
	}
	n.Access = len(k.Accesses)
	k.Accesses = append(k.Accesses, n.access.With(append(strides, make([]int, len(k.Shape)-k.Grid)...)))
	k.Fetches = append(k.Fetches, n.Fetch)
	return true
}
