package tiling

import (
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A processor remembers where only so many pages are, and the next panel's task uses the same ones.
const page, maxTaskPages = 4 << 10, 1 << 10

// The steps of the sum in a lap, and the cache lines of the first factor at each.
const minLapSteps, maxLapSteps, maxLapLines = 32, 64, 8

// taskRows returns what the rows of a panel's tasks are a multiple of, and how many they are at most,
// given how many would be enough work.
func (t *Tiler) taskRows(s kernel.Spec, row, wanted int) (granule, rows int) {
	bytes := 1
	for _, a := range s.Accesses {
		bytes += newPageBytes(a, row)
	}
	if most := max(maxTaskPages*page/bytes, fewTiles*s.Rows); most < s.Shape[row] {
		wanted = min(wanted, most)
	}
	switch {
	case s.Lap > 0: // whole cache lines of the first factor
		granule = align.Line / s.LaneBytes()
		sums := ceilDiv(s.Shape[len(s.Shape)-1], t.lanes(s.Loop)) * t.vectorBytes
		return granule, min(max(wanted, granule), maxLapLines*granule, kernel.MaxLapBytes/sums)
	case s.Shape[row] < fewTiles*s.Rows: // a short last tile would tell
		return 1, max(wanted, 3*s.Rows)
	}
	return s.Rows, max(wanted, s.Rows)
}

// newPageBytes returns how many bytes of new pages an access reaches with each index of an axis.
func newPageBytes(a loop.Access, axis int) int {
	return min(max(a.Strides[axis], -a.Strides[axis])*a.Buffer.DType.Size(), page)
}

// sumsDown reports whether a panel's first factor is contiguous along the rows, and in another cache line
// at each step of the sum, as in a weight's gradient.
func sumsDown(l *loop.Loop, row int) bool {
	a, _, _ := l.Product()
	return l.Accesses[a].Strides[row] == 1 && newPageBytes(l.Accesses[a], len(l.Shape)-2) >= align.Line
}

// lapOf returns the lap of a panel that sums down its first factor, and otherwise 0.
// Two laps should fit in the nearest cache, of whose sets an even stride uses only some.
func (t *Tiler) lapOf(s kernel.Spec, row int) int {
	a, b, _ := s.Product()
	if !t.generates || t.varies != nil || len(s.Sums()) > 1 || !sumsDown(s.Loop, row) || s.Shape[row] <= s.Rows {
		return 0
	}
	reduced, steps := s.Axes(true), maxLapSteps
	for _, factor := range []loop.Access{s.Accesses[a], s.Accesses[b]} {
		stride := factor.Strides[reduced[len(reduced)-1]] * factor.Buffer.DType.Size()
		steps = min(steps, max(nearBytes/2/max(stride&-stride, 1), minLapSteps))
	}
	if s.Count(reduced) <= steps {
		return 0
	}
	return steps
}
