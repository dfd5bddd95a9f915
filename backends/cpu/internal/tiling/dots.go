package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// Some sums of products have no axis that only one factor walks and that fills a vector: a depthwise convolution,
// or a product with a few columns. Both factors are then loaded as vectors, and blocks of results share those loads.

const (
	minDotsWork     = 1 << 10 // the fewest vector multiply-adds that repay such a kernel
	maxDotDepth     = 1 << 10 // the most terms that a lane adds one after another
	maxColumnBlocks = 8       // since a task takes them all
	maxDotSteps     = 9
	maxDotStrip     = 16 // vectors
	foldWork        = 16 // what adding up a vector's lanes takes, in vector multiply-adds
)

// A blocking is a way to run a loop by [kernel.Dots].
type blocking struct {
	kernel.Dots
	row, column, step int     // the axes; -1 stands for one of size 1
	cycles            float64 // for each vector multiply-add
}

// dots cuts up a loop that is not a product, if it is a sum of products whose loads can be shared.
func (t *Tiler) dots(l *loop.Loop, w *work) bool {
	a, b, ok := kernel.DotFactors(l)
	lanes := t.lanes(l)
	if !ok || !t.generates || l.Len()*t.slices < minDotsWork*lanes || l.Accesses[a].Buffer.DType.Size() != l.LaneBytes() {
		return false
	}
	along := slices.IndexFunc(loop.Span(len(l.Shape)), func(axis int) bool {
		return l.Accesses[a].Strides[axis] == 1 && l.Accesses[b].Strides[axis] == 1 && l.Shape[axis] >= lanes*3/4
	})
	if along < 0 || !l.Reduced[along] && !kernel.Vectorial(l, along) {
		return false
	}
	l = l.Reorder(append(slices.Delete(loop.Span(len(l.Shape)), along, along+1), along))
	const worthwhile = 0.9 // cycles; loading both factors for each term takes 1
	if t.bestBlocking(l, lanes).cycles > worthwhile*loadCycles(l, lanes) {
		return false
	}
	last := len(l.Shape) - 1
	strips := []*loop.Loop{l}
	if !l.Reduced[last] && l.Shape[last] > maxDotStrip*lanes {
		strips = l.Split(last, evenChunk(l.Shape[last], maxDotStrip*lanes, lanes))
	}
	for _, strip := range strips {
		for _, piece := range splitDots(strip, lanes, w) {
			t.dotTasks(piece, lanes, w)
		}
	}
	return true
}

// splitDots cuts a sum that is too long for the cache, or for its rounding error.
func splitDots(l *loop.Loop, lanes int, w *work) []*loop.Loop {
	const minDepth = 128 // so that no window is cut
	last := len(l.Shape) - 1
	depth := budget{l.Axes(true), min(max(panelBytes/2/l.Shape[last]/l.LaneBytes(), minDepth), maxDotDepth), single}
	if l.Reduced[last] {
		depth.indices, depth.granule = panelBytes/8/l.LaneBytes(), func(axis int) int {
			if axis == last {
				return lanes
			}
			return 1
		}
	}
	at, chunk, ok := depth.cut(l)
	if !ok {
		return []*loop.Loop{l}
	}
	pieces, total := l.SplitReduction(depth.axes[at], chunk)
	w.totals = append(w.totals, total)
	return pieces
}

// dotTasks adds the tiles of a loop whose sums a task takes whole.
func (t *Tiler) dotTasks(l *loop.Loop, lanes int, w *work) {
	a, b, _ := kernel.DotFactors(l)
	best, last := t.bestBlocking(l, lanes), len(l.Shape)-1
	others := func(reduced bool, these ...int) (parts []loop.Part) {
		axes := slices.DeleteFunc(l.Axes(reduced), func(axis int) bool { return axis == last || slices.Contains(these, axis) })
		parts = l.Parts(loop.MemoryOrder(l.Shape, axes, l.Accesses[a], l.Accesses[b]))
		for _, axis := range these {
			if parts = append(parts, loop.Part{Size: 1}); axis >= 0 {
				parts[len(parts)-1] = l.Parts([]int{axis})[0]
			}
		}
		return parts
	}
	kept, reduced := others(false, best.row, best.column), others(true, best.step)
	l = l.Remap(slices.Concat(kept, reduced, l.Parts([]int{last})))
	last = len(l.Shape) - 1
	l.Reduced[last-1] = true

	total := l.Len() / l.Shape[last] * ceilDiv(l.Shape[last], lanes)
	w.Cycles += int(float64(total) * best.cycles)
	axes := loop.Span(len(kept) - 1)
	taskWork := min(max(total/t.wantedTasks(), minTaskWork), maxTaskWork/2)
	w.tasks(kernel.Spec{Loop: l, Dots: best.Dots}, budget{axes, taskWork / (total / l.Count(axes)), func(axis int) int {
		if axis == len(axes)-1 {
			return best.Rows
		}
		return 1
	}})
}

// loadCycles returns the time of two loads from a loop's factors, which is longer where they straddle cache lines.
func loadCycles(l *loop.Loop, lanes int) float64 {
	a, b, _ := kernel.DotFactors(l)
	if slices.ContainsFunc(slices.Concat(l.Accesses[a].Strides[:len(l.Shape)-1], l.Accesses[b].Strides[:len(l.Shape)-1]), func(stride int) bool { return stride%lanes != 0 }) {
		return 2
	}
	return 1
}

// bestBlocking returns the blocking that takes the fewest cycles.
func (t *Tiler) bestBlocking(l *loop.Loop, lanes int) (best blocking) {
	last, loadTime := len(l.Shape)-1, loadCycles(l, lanes)
	choices := func(reduced bool) []int {
		return append(slices.DeleteFunc(l.Axes(reduced), func(axis int) bool { return axis == last || l.Shape[axis] == 1 }), -1)
	}
	size := func(axis int) int {
		if axis < 0 {
			return 1
		}
		return l.Shape[axis]
	}
	even := func(axis, most int) int { return ceilDiv(size(axis), ceilDiv(size(axis), most)) }
	a, b, _ := kernel.DotFactors(l)
	try := func(c blocking) {
		x, y, sums := c.loads(l.Accesses[a]), c.loads(l.Accesses[b]), c.Rows*c.Columns
		if sums+min(x, y)+1 > t.registers || size(c.column) > maxColumnBlocks*c.Columns {
			return
		}
		const latency, loadPenalty = 4, 0.25
		terms, loads := float64(sums*c.Steps), float64(x+y)*loadTime
		if c.cycles = (max(terms/2, loads/2, float64(latency*c.Steps)) + loadPenalty*loads) / terms; best.cycles == 0 || c.cycles < best.cycles {
			best = c
		}
	}
	for _, step := range choices(true) {
		for _, row := range choices(false) {
			for _, column := range choices(false) {
				for columns := 1; (column != row || column < 0) && columns <= min(size(column), 7); columns++ {
					for rows := 1; columns == even(column, columns) && rows <= min(size(row), t.registers/columns, 16); rows++ {
						if rows == even(row, rows) {
							try(blocking{kernel.Dots{Rows: rows, Columns: columns, Steps: even(step, maxDotSteps)}, row, column, step, 0})
						}
					}
				}
			}
		}
	}
	return best
}

// loads returns about how many vectors a block reads of a factor.
func (c *blocking) loads(a loop.Access) int {
	extents := [][2]int{{c.step, c.Steps}, {c.row, c.Rows}, {c.column, c.Columns}}
	count, stride, run := 1, 0, 1 // of the axes so far; those that slide over one another make a run
	for _, e := range extents {
		if e[0] < 0 || a.Strides[e[0]] == 0 || e[1] == 1 {
			continue
		}
		next := max(a.Strides[e[0]], -a.Strides[e[0]])
		switch {
		case stride == 0:
			stride, run = next, e[1]
		case next%stride == 0 && next/stride < run:
			run += (e[1] - 1) * (next / stride)
		case stride%next == 0 && stride/next < e[1]:
			stride, run = next, e[1]+(run-1)*(stride/next)
		default:
			count *= e[1]
		}
	}
	return count * run
}

// asDots returns a product that has too few columns to fill its vectors as a sum that runs them along its depth,
// if that is faster. Otherwise it returns the product.
func (t *Tiler) asDots(l *loop.Loop) *loop.Loop {
	a, b, _ := l.Product()
	lanes, columns := t.lanes(l), l.Shape[len(l.Shape)-1]
	if !t.generates || t.Pairs || len(l.Sums()) > 1 || columns > lanes/2 || l.Len()/columns*t.slices < 16*minDotsWork {
		return l
	}
	reduced, along := loop.MemoryOrder(l.Shape, l.Axes(true), l.Accesses[a]), 1
	for _, axis := range slices.Backward(reduced) {
		if l.Accesses[a].Strides[axis] == along {
			along *= l.Shape[axis]
		}
	}
	const transposeWork = 4 // for an element
	packs := l.Accesses[b].Strides[reduced[len(reduced)-1]] != 1 || along > l.Shape[reduced[len(reduced)-1]]
	work := l.Len()/along*ceilDiv(along, lanes) + l.Count(l.Axes(false))*(foldWork+l.Cost()+len(l.Accesses))
	if packs {
		work += transposeWork * l.Accesses[b].Distinct(l.Shape) / t.repeats(l, l.Accesses[b])
	}
	if along < lanes || l.Accesses[a].Strides[reduced[len(reduced)-1]] != 1 || work > l.Len()/columns {
		return l
	}
	l = l.Reorder(slices.Concat(l.Axes(false), reduced))
	if packs {
		var copies []*loop.Loop
		l = t.packFactor(l, 1, 1, &copies)
		t.add(copies...)
	}
	return summed(l).Coalesce()
}

// summed returns a product as an ordinary reduction.
func summed(l *loop.Loop) *loop.Loop {
	l = l.Clone()
	contract := l.Sums()[0]
	in := l.Code[contract]
	terms := l.Add(loop.Apply(backends.Mul, in.DType, in.In[0], in.In[1])) // out of order, until Prune sorts the code
	l.Code[contract] = loop.Apply(backends.ReduceSum, in.DType, terms)
	l.Code[terms].Origin, l.Code[contract].Origin, l.Code[contract].Value = in.Origin, in.Origin, loop.Fused
	return l.Prune(loop.All)
}
