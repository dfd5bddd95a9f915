package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A 3×3 convolution takes a quarter of the multiplications by Winograd's method. Patches of pixels
// and the weight are each transformed to 36 points; there is one matrix product for each point;
// and the results are transformed back. A task does all three for a few patches, so that their
// points never leave the cache.

const (
	points = inSide * inSide

	// The points of one task. Fewer patches than the least would not repay reading the other factor.
	forwardBytes, minForwardPatches = 160 << 10, 16
	weightBytes, minWeightPatches   = 600 << 10, 40

	minPartials, partialBytesPerPatch = 8, 2 << 10
)

type winograd struct {
	*Tiler
	convolution
	dtype             backends.DType
	lanes             int
	channels, columns int
	cycles            int
}

// winograd adds the stages of a product, if it is a convolution that the method makes faster.
func (t *Tiler) winograd(l *loop.Loop) bool {
	c, ok := asConvolution(l)
	if !ok || !t.generates || len(l.Sums()) > 1 {
		return false
	}
	w := winograd{
		Tiler: t, convolution: c, dtype: c.Accesses[c.image].Buffer.DType, lanes: t.lanes(l),
		channels: c.size(channelAxis), columns: c.size(columnAxis),
	}
	const transformCycles, weightCycles = 3, 6 // for each vector of points
	in, out := ceilDiv(w.channels, w.lanes), ceilDiv(w.columns, w.lanes)
	w.cycles = points * (c.patches()*(w.channels*out/2+transformCycles*(in+out)) + weightCycles*w.channels*out)
	if direct := l.Len() / w.columns * out / 2; 5*w.cycles > 4*direct {
		return false
	}
	w.channelsLast(w.image, channelAxis, tapSide-1)
	if c.sumsPixels() {
		w.channelsLast(w.other, columnAxis, 0)
		w.weightGradient()
	} else {
		w.forward()
	}
	return true
}

// channelsLast makes a factor contiguous along its channels, by a copy if need be. Its images reach
// past the pixels by a margin.
func (w *winograd) channelsLast(factor, channels, margin int) {
	axes := append(loop.Span(w.y+windowAxis), w.y+channels)
	l := w.Reorder(axes)
	if l.Accesses[factor].Strides[len(axes)-1] == 1 {
		return
	}
	l.Shape[w.y], l.Shape[w.y+xAxis] = l.Shape[w.y]+margin, l.Shape[w.y+xAxis]+margin
	to := loop.Dense(w.dtype, l.Shape, loop.Span(len(axes)))
	w.add(loop.Copy(l.Shape, l.Accesses[factor], to))
	strides := make([]int, len(w.Shape))
	for i, axis := range axes {
		strides[axis] = to.Strides[i]
	}
	w.Accesses[factor] = to.With(strides)
}

func (w *winograd) buffer(role loop.Role) *loop.Buffer {
	return &loop.Buffer{DType: w.dtype, Role: role}
}

// toPoints returns the loop that transforms a square of elements at each index of a shape.
func (w *winograd) toPoints(shape []int, m matrix, height, width int, from, to func(i, j int) loop.Access) *loop.Loop {
	g := newAlgebra(shape, w.dtype)
	g.transform(m, height, width, func(i, j int) int { return g.Load(from(i, j)) },
		inSide, inSide, func(i, j, value int) { g.Store(value, to(i, j)) })
	return g.Loop
}

// patchesToPoints transforms one factor's patches in a region whose first axes count tasks.
func (w *winograd) patchesToPoints(r region, grid, factor int, to spread) *loop.Loop {
	m, margin, along := inputsToPoints, tapSide-1, len(r.Shape)-2
	if factor == w.other {
		m, margin, along = fromPoints.transposed(), 0, len(r.Shape)-1
	}
	l := r.Reorder(append(r.patchAxes(), along))
	from := func(i, j int) loop.Access { return w.moved(l.Accesses[factor], factor, 0, i, j) }
	return w.toPoints(l.Shape, m, r.height+margin, r.width+margin, from, to.over(l.Shape, grid))
}

// fromPoints returns the loop that transforms points to height by width results at each index of l,
// which is the convolution's loop over fewer axes, and does the convolution's late work on each.
// The results lie along two of the convolution's axes, from first on.
func (w *winograd) fromPoints(l *loop.Loop, m matrix, from func(i, j int) loop.Access, first, height, width int) *loop.Loop {
	g := newAlgebra(l.Shape, w.dtype)
	g.transform(m, inSide, inSide, func(i, j int) int { return g.Load(from(i, j)) }, height, width, func(i, j, result int) {
		access := func(index int) loop.Access { return w.moved(l.Accesses[index], index, first, i, j) }
		var copyOf func(value int) int
		copies := slices.Repeat([]int{absent}, len(l.Code))
		copyOf = func(value int) int {
			switch in := l.Code[value]; {
			case copies[value] != absent:
			case in.Op == backends.Contract:
				copies[value] = result
			case in.Op == backends.Input:
				copies[value] = g.Load(access(in.Access))
			default:
				for k, operand := range in.Operands() {
					in.In[k] = copyOf(operand)
				}
				copies[value] = g.Add(in)
			}
			return copies[value]
		}
		for _, s := range l.Sinks {
			g.Sinks = append(g.Sinks, loop.Sink{Value: copyOf(s.Value), Access: g.Use(access(s.Access)), Require: s.Require})
		}
	})
	return g.Loop
}

// products returns the loop of the products at all points, of rows by depth elements of a, whose
// strides along those are given, by depth rows of b. The grid's axes come first.
func (w *winograd) products(grid []int, rows, depth int, a spread, aStrides [2]int, b spread, result loop.Access) *loop.Loop {
	l := loop.New(append(slices.Clone(grid), points, rows, depth, w.columns))
	l.Reduced[len(grid)+2] = true
	strides := func(inner ...int) []int { return append(make([]int, len(grid)), inner...) }
	sum := l.Add(loop.Apply(backends.Contract, w.dtype,
		l.Load(a.With(strides(a.plane, aStrides[0], aStrides[1], 0))), l.Load(b.With(strides(b.plane, 0, b.row, 1)))))
	l.Sinks = []loop.Sink{{Value: sum, Access: l.Use(result), Late: true}}
	return l
}

// panels returns the kernels of a task's products.
func (w *winograd) panels(l *loop.Loop) (specs []kernel.Spec) {
	last := len(l.Shape) - 1
	tile := w.bestTile(l, last-2, w.lanes)
	for _, panel := range l.Split(last, tile.vectors*w.lanes) {
		panel = panel.Reorder(append(loop.Span(last-2), last, last-2, last-1, last+1))
		specs = append(specs, kernel.Spec{Loop: panel, Rows: w.maxRows(panel, last-1, ceilDiv(panel.Shape[last+1], w.lanes))})
	}
	return specs
}

// chunks cuts the regions into tasks of at most this many patches, and calls do with each piece,
// the number of its first axes that count tasks, and the patches in one.
func (w *winograd) chunks(limit int, do func(r region, grid, patches int)) {
	for _, r := range w.regions() {
		for _, piece := range (budget{r.patchAxes(), limit, single}).specs(kernel.Spec{Loop: r.Loop}) {
			r.Loop = piece.Loop
			do(r, piece.Grid, r.Count(r.patchAxes()[piece.Grid:]))
		}
	}
}

func (w *winograd) patchBytes() int { return points * (w.channels + w.columns) * w.dtype.Size() }

func (w *winograd) forward() {
	weight := w.Reorder(loop.Span(len(w.Shape))[w.y+windowAxis:])
	taps := loop.Dense(w.dtype, weight.Shape, loop.Span(len(weight.Shape)))
	w.add(loop.Copy(weight.Shape, weight.Accesses[w.other], taps))
	weightPoints, shape := spreadIn(w.buffer(loop.Temporary), w.channels, w.columns), weight.Shape[2:]
	w.add(w.toPoints(shape, tapsToPoints, tapSide, tapSide, func(i, j int) loop.Access {
		return loop.Access{Buffer: taps.Buffer, Offset: i*taps.Strides[0] + j*taps.Strides[1], Strides: taps.Strides[2:]}
	}, weightPoints.over(shape, 0)))

	if bytes := weightPoints.Buffer.Bytes(); w.varies == nil && bytes > 4*panelBytes && w.patches()*w.patchBytes() <= 4*bytes {
		w.forwardInStages(weightPoints)
	} else {
		w.forwardInTasks(weightPoints)
	}
}

// forwardInStages transforms all the patches first. It suits a weight that is too large for every task to read.
func (w *winograd) forwardInStages(weightPoints spread) {
	in, out := spreadIn(w.buffer(loop.Temporary), w.patches(), w.channels), spreadIn(w.buffer(loop.Temporary), w.patches(), w.columns)
	w.add(w.eachRegion(in, func(r region, in spread) *loop.Loop { return w.patchesToPoints(r, 0, w.image, in) })...)
	w.add(w.products(nil, w.patches(), w.channels, in, [2]int{in.row, 1}, weightPoints, out.With([]int{out.plane, out.row, 0, 1})))
	w.add(w.eachRegion(out, func(r region, out spread) *loop.Loop { return w.pointsToPatches(r, 0, out) })...)
}

// eachRegion returns a loop for each region, given its rows among the points of all patches.
func (w *winograd) eachRegion(all spread, transform func(region, spread) *loop.Loop) (loops []*loop.Loop) {
	for _, r := range w.regions() {
		loops = append(loops, transform(r, all))
		all.Offset += r.Count(r.patchAxes()) * all.row
	}
	return loops
}

// pointsToPatches makes the results of a region whose first axes count tasks.
func (w *winograd) pointsToPatches(r region, grid int, from spread) *loop.Loop {
	pixels := r.Reorder(append(r.patchAxes(), len(r.Shape)-1))
	return w.fromPoints(pixels, fromPoints, from.over(pixels.Shape, grid), 0, r.height, r.width)
}

func (w *winograd) forwardInTasks(weightPoints spread) {
	stage := Stage{Cycles: w.cycles}
	w.chunks(max(forwardBytes/w.patchBytes(), minForwardPatches), func(r region, grid, patches int) {
		private := w.buffer(loop.Private)
		in, out := spreadIn(private, patches, w.channels), spreadIn(private, patches, w.columns)
		result := out.With(append(make([]int, grid), out.plane, out.row, 0, 1))
		stage.Tiles = append(stage.Tiles, w.chain(r, grid, slices.Concat(
			[]kernel.Spec{{Loop: w.patchesToPoints(r, grid, w.image, in)}},
			w.panels(w.products(r.Shape[:grid], patches, w.channels, in, [2]int{in.row, 1}, weightPoints, result)),
			[]kernel.Spec{{Loop: w.pointsToPatches(r, grid, out)}},
		)))
	})
	w.stages = append(w.stages, stage)
}

// chain returns the tile whose tasks run these kernels in turn on a region. The first reads the image.
func (w *winograd) chain(r region, grid int, specs []kernel.Spec) Tile {
	tile := Tile{Kernels: specs, Grid: r.Shape[:grid], Anchor: specs[0].Accesses[0]}
	for i := range specs {
		k := &specs[i]
		if k.Grid = grid; w.varies == nil && k.Rows > 0 && k.Len()/k.Tasks()/w.lanes > 2*maxTaskWork {
			k.Grid++ // a call for each point
		}
		if i == 0 || k.Grid != specs[i-1].Grid {
			tile.Runs = append(tile.Runs, 0)
		}
		tile.Runs[len(tile.Runs)-1]++
	}
	if w.varies == nil && grid > 0 { // a band does this for all its members together
		w.fetchAhead(&tile, needsOf(member{Loop: w.pixels(r), grid: grid}, 0, nil, nil))
	}
	return tile
}
