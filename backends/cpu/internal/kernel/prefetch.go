package kernel

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

const (
	// minPrefetchedStride is how far apart rows must lie for the processor to miss that they will be needed.
	minPrefetchedStride = 512
	// minPrefetchedDepth is the fewest steps of a sum that repay the prefetching of a row in their midst.
	minPrefetchedDepth = 2
	// minUnhurriedDepth is the fewest steps that leave a tile the time to prefetch for itself, and not for the next.
	minUnhurriedDepth = 256
)

// farAccesses returns the accesses of the late work that are worth prefetching.
func (g *generator) farAccesses(row int) []int {
	return slices.DeleteFunc(loop.Span(len(g.Accesses)), func(i int) bool {
		isFactor := slices.ContainsFunc(g.reductions, func(sum int) bool { return i == g.Factor(sum, 0) || i == g.Factor(sum, 1) })
		role := g.Accesses[i].Buffer.Role
		return isFactor || g.stride(i, row) < minPrefetchedStride || role == loop.Counter || role == loop.Private
	})
}

// sumAndPrefetch emits a tile's sum in parts, and with each part prefetches a row for the late work.
// All at once, the requests would fill the processor's queue and stall it.
func (g *generator) sumAndPrefetch(row, height, part int, accesses []int, sum func(length int)) {
	inner, ahead := g.last-1, make([]vec.Addr, len(accesses))
	rows := height
	if g.Shape[inner] >= minUnhurriedDepth {
		rows = 0
	}
	var owners []int // the first access of each group, whose pointer the others share
	for i, access := range accesses {
		g.at(row, rows, func() { ahead[i] = g.address(access) })
		if at := slices.IndexFunc(owners, func(o int) bool { return g.groups[accesses[o]] == g.groups[access] }); at >= 0 {
			ahead[i].Ptr = ahead[owners[at]].Ptr
		} else {
			ahead[i].Ptr, owners = g.Copy(ahead[i].Ptr), append(owners, i)
		}
	}
	g.repeat(inner, height, part, func() {
		for i, access := range accesses {
			for offset := 0; offset < g.Shape[g.last]*g.Accesses[access].Buffer.DType.Size(); offset += align.Line {
				g.Prefetch(ahead[i].Ptr.At(ahead[i].Offset + offset))
			}
		}
		for _, i := range owners {
			g.Advance(ahead[i].Ptr, g.stride(accesses[i], row))
		}
		g.fetchSome(g.fetchers, g.Count(g.Axes(false))/g.Shape[g.last])
		sum(part)
	})
	g.at(inner, height*part, func() { sum(g.Shape[inner] - height*part) })
}

// A fetcher is a fetch, and how far it has come.
type fetcher struct {
	Fetch
	at vec.Addr
}

// startFetches makes the pointers of some fetches, from the cursor.
func (g *generator) startFetches(fetches ...Fetch) (fetchers []fetcher) {
	for _, f := range fetches {
		at := g.address(f.Access)
		fetchers = append(fetchers, fetcher{f, g.Copy(at.Ptr).At(at.Offset + f.Skip)})
	}
	return fetchers
}

// fetchSome asks for as much of each fetch as is due, in code that runs this many times.
func (g *generator) fetchSome(fetchers []fetcher, turns int) {
	for _, f := range fetchers {
		// It goes down the rows or along them, whichever asks for less that is not wanted.
		rows, lines := ceilDiv(f.Rows, turns), f.Lines
		step := rows * f.Stride
		if some := ceilDiv(f.Lines, turns); f.Rows*some < rows*lines {
			rows, lines, step = f.Rows, some, some*align.Line
		}
		for line := range rows * lines {
			g.PrefetchFar(f.at.Ptr.At(f.at.Offset + line/lines*f.Stride + line%lines*align.Line))
		}
		g.Advance(f.at.Ptr, step)
	}
}
