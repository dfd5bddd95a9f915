package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// Sizes that the first two levels of cache hold with room to spare, on the processors in use.
const (
	nearBytes  = 32 << 10
	panelBytes = 256 << 10
)

// The vector multiply-adds in one task. The most takes under 100 µs.
const (
	minTaskWork = 1 << 14
	maxTaskWork = 1 << 18
)

const fewTiles, fewRows = 8, 6

// product cuts up a product loop. Its columns are cut into panels as wide as a register tile.
// A task runs one panel, which stays in the cache, down some rows.
func (t *Tiler) product(l *loop.Loop, w *work) {
	l = t.packRows(t.pair(l))
	// An axis of size 1 is the last resort for the rows.
	l = l.Remap(append([]loop.Part{{Size: 1}}, l.Parts(loop.Span(len(l.Shape)))...))
	lanes, last := t.lanes(l), len(l.Shape)-1
	tile := t.registerTile(l, lanes)
	sums := len(l.Sums())
	total := sums * l.Len() / l.Shape[last] * ceilDiv(l.Shape[last], lanes)
	// With few rows, the time goes in waiting for the second factor.
	slowness := max(fewRows/l.Shape[tile.axis], 1)
	w.Cycles += total * slowness / 2
	taskWork := min(max(total/t.wantedTasks(), minTaskWork/slowness), maxTaskWork/slowness)

	// The axes become: batches, panels, rows, the tile's rows, reduced axes, columns.
	_, b, _ := l.Product()
	var batches, rows []int
	for _, axis := range l.Axes(false) {
		switch {
		case axis == last || axis == tile.axis:
		case l.Accesses[b].Strides[axis] != 0:
			batches = append(batches, axis)
		default:
			rows = append(rows, axis)
		}
	}
	rows = append(rows, tile.axis)
	panels := l.Split(last, tile.vectors*lanes)
	for i, panel := range panels {
		panels[i] = panel.Reorder(slices.Concat(batches, []int{last}, rows, l.Axes(true), []int{last + 1}))
	}
	if t.needsPacking(l, l.Count(rows)/max(tile.rows, fewRows), tile.vectors*lanes) {
		t.packFactors(panels, lanes)
	}
	for _, panel := range panels {
		totals := len(w.totals)
		for _, piece := range t.splitDepth(coalesceDepth(panel), len(batches)+1, w) {
			perRow := sums * piece.Count(piece.Axes(true)) * ceilDiv(piece.Shape[len(piece.Shape)-1], lanes)
			kept := piece.Axes(false)
			kept = kept[:len(kept)-1]
			row := kept[len(kept)-1]
			height := t.maxRows(piece, row, ceilDiv(piece.Shape[len(piece.Shape)-1], lanes))
			spec := kernel.Spec{Loop: piece, Rows: height}
			spec.Lap = t.lapOf(spec, row)
			granule, rows := t.taskRows(spec, row, taskWork/perRow)
			first := len(w.Tiles)
			w.tasks(spec, budget{kept, rows, func(axis int) int {
				if axis == row {
					return granule
				}
				return 1
			}})
			for i := first; len(w.totals) > totals && i < len(w.Tiles); i++ {
				// A core keeps to one part of a long sum, which is likely to be the rows that it made.
				k := w.Tiles[i].Kernels[0]
				w.Tiles[i].Anchor = k.Accesses[k.Sinks[0].Access]
			}
		}
	}
}

// rowsOf returns how many results of a product share each element of its second factor.
func rowsOf(l *loop.Loop) int {
	_, b, _ := l.Product()
	return l.Count(slices.DeleteFunc(l.Axes(false), func(axis int) bool { return l.Accesses[b].Strides[axis] != 0 }))
}

// factorsLen returns about how many elements a product reads. Windows that overlap count once.
func factorsLen(l *loop.Loop) (n int) {
	a, b, _ := l.Product()
	for _, factor := range []loop.Access{l.Accesses[a], l.Accesses[b]} {
		low, high := factor.Extent(l.Shape)
		n += min(high-low, factor.Distinct(l.Shape))
	}
	return n
}

// coalesceDepth joins the reduced axes that packing has made contiguous.
func coalesceDepth(l *loop.Loop) *loop.Loop {
	reduced, all := l.Axes(true), l.Parts(loop.Span(len(l.Shape)))
	return l.Remap(slices.Concat(all[:reduced[0]], l.Joined(reduced), all[len(all)-1:]))
}

// splitDepth cuts the reduced axes of a panel if it would not fit in the cache. That also makes
// many tasks of a small result with a long sum, such as a convolution's weight gradient.
func (t *Tiler) splitDepth(l *loop.Loop, outer int, w *work) []*loop.Loop {
	_, b, _ := l.Product()
	reduced, width := l.Axes(true), len(l.Sums())*l.Shape[len(l.Shape)-1]
	depth := panelBytes / max(width*l.Accesses[b].Buffer.DType.Size(), t.vectorBytes)
	if newPageBytes(l.Accesses[b], reduced[len(reduced)-1])*l.Count(reduced) > maxTaskPages*page { // panels side by side then share their pages
		depth = min(depth, max(maxTaskPages/4, 4*rowsOf(l)))
	}
	factors, results := factorsLen(l), l.Count(l.Axes(false))
	if t.varies == nil && sumsDown(l, reduced[0]-1) && factors >= 8*results && l.Count(reduced) >= 512 {
		depth = min(depth, ceilDiv(l.Count(reduced), 2)) // a core then reads less of the rows that others made
	}
	// The partial results must not outgrow the factors.
	depth = max(depth, ceilDiv(l.Count(reduced), max(factors/results, 1)))
	at, chunk, ok := budget{reduced, depth, single}.cut(l)
	if !ok {
		return []*loop.Loop{l}
	}
	pieces, total := l.SplitReduction(reduced[at], chunk)
	w.totals = append(w.totals, total)
	for i, piece := range pieces {
		all := loop.Span(len(piece.Shape))
		parts := all[reduced[0] : reduced[at]+1]
		pieces[i] = piece.Reorder(slices.Concat(all[:outer-1], parts, all[outer-1:reduced[0]], all[reduced[at]+1:]))
	}
	return pieces
}
