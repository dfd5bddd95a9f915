package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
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
	if !ok || !t.generates {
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

// A spread is rows of elements, for each of the points.
type spread struct {
	loop.Access     // of the first row, with no strides
	plane, row  int // how far apart points and rows are
}

// spreadIn makes room at the end of a buffer. The points lie an odd number of cache lines apart,
// so that they do not compete for the same sets.
func spreadIn(b *loop.Buffer, rows, width int) spread {
	line := align.Line / b.DType.Size()
	s := spread{loop.Access{Buffer: b, Offset: b.Len}, (ceilDiv(rows*width, line) | 1) * line, width}
	b.Len += points * s.plane
	return s
}

// over returns the accesses of the points in a loop whose last axis runs along a row, and whose
// axes from first up to that one count rows.
func (s spread) over(shape []int, first int) func(i, j int) loop.Access {
	strides := make([]int, len(shape))
	for axis, stride := range backends.RowMajor(shape[first : len(shape)-1]) {
		strides[first+axis] = stride * s.row
	}
	strides[len(shape)-1] = 1
	return func(i, j int) loop.Access {
		return loop.Access{Buffer: s.Buffer, Offset: s.Offset + (i*inSide+j)*s.plane, Strides: strides}
	}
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

	stage := Stage{Cycles: w.cycles}
	w.chunks(max(forwardBytes/w.patchBytes(), minForwardPatches), func(r region, grid, patches int) {
		private := w.buffer(loop.Private)
		in, out := spreadIn(private, patches, w.channels), spreadIn(private, patches, w.columns)
		result := out.With(append(make([]int, grid), out.plane, out.row, 0, 1))
		pixels := r.Reorder(append(r.patchAxes(), len(r.Shape)-1))
		stage.Tiles = append(stage.Tiles, chain(grid, slices.Concat(
			[]kernel.Spec{{Loop: w.patchesToPoints(r, grid, w.image, in)}},
			w.panels(w.products(r.Shape[:grid], patches, w.channels, in, [2]int{in.row, 1}, weightPoints, result)),
			[]kernel.Spec{{Loop: w.fromPoints(pixels, fromPoints, out.over(pixels.Shape, grid), 0, r.height, r.width)}},
		)))
	})
	w.stages = append(w.stages, stage)
}

func (w *winograd) weightGradient() {
	sums := spreadIn(w.buffer(loop.Temporary), w.channels, w.columns)
	if limit := weightBytes / w.patchBytes(); limit >= minWeightPatches && w.patches() >= 4*limit {
		w.sumInTasks(limit, sums)
	} else {
		w.sumInStages(sums)
	}
	l := w.Reorder([]int{w.y + channelAxis, w.y + columnAxis})
	w.add(w.fromPoints(l, tapsToPoints.transposed(), sums.over(l.Shape, 0), windowAxis, tapSide, tapSide))
}

// sumInTasks has each task sum over its own patches, a chunk at a time, and then adds those sums up.
func (w *winograd) sumInTasks(limit int, sums spread) {
	stage, partials := Stage{Cycles: w.cycles}, w.buffer(loop.Temporary)
	size := points * w.channels * w.columns
	inner := []int{w.channels * w.columns, w.columns, 0, 1}
	// A task's sums are costly to store and add up, unless it has many patches or few channels.
	perTask := max(min(w.patches()/minPartials, size*w.dtype.Size()/partialBytesPerPatch), limit)
	w.chunks(perTask, func(task region, grid, patches int) {
		result := loop.Access{Buffer: partials, Offset: partials.Len}
		for _, stride := range backends.RowMajor(task.Shape[:grid]) {
			result.Strides = append(result.Strides, stride*size)
		}
		result.Strides, partials.Len = append(result.Strides, inner...), partials.Len+task.Count(loop.Span(grid))*size
		private := w.buffer(loop.Private)
		in, out := spreadIn(private, min(patches, limit), w.channels), spreadIn(private, min(patches, limit), w.columns)
		var specs []kernel.Spec
		for i, r := range task.unroll(grid, limit) {
			products := w.products(r.Shape[:grid], w.channels, r.Count(r.patchAxes()[grid:]), in, [2]int{1, in.row}, out, result)
			if sink := &products.Sinks[0]; i > 0 {
				sink.Value = products.Add(loop.Apply(backends.Add, w.dtype, products.Load(result), sink.Value))
			}
			specs = append(specs, kernel.Spec{Loop: w.patchesToPoints(r, grid, w.image, in)})
			specs = append(specs, kernel.Spec{Loop: w.patchesToPoints(r, grid, w.other, out)})
			specs = append(specs, w.panels(products)...)
		}
		stage.Tiles = append(stage.Tiles, chain(grid, specs))
	})
	w.stages = append(w.stages, stage)

	total := loop.New([]int{partials.Len / size, points, w.channels * w.columns})
	total.Reduced[0] = true
	sum := total.Add(loop.Apply(backends.ReduceSum, w.dtype, total.Load(loop.Access{Buffer: partials, Strides: []int{size, inner[0], 1}})))
	total.Sinks = []loop.Sink{{Value: sum, Access: total.Use(sums.With([]int{0, sums.plane, 1})), Late: true}}
	w.add(total)
}

// sumInStages transforms all the patches first. It suits many channels, whose sums are large.
func (w *winograd) sumInStages(sums spread) {
	buffer := w.buffer(loop.Temporary)
	in, out := spreadIn(buffer, w.patches(), w.channels), spreadIn(buffer, w.patches(), w.columns)
	var transforms []*loop.Loop
	nextIn, nextOut := in, out
	for _, r := range w.regions() {
		transforms = append(transforms, w.patchesToPoints(r, 0, w.image, nextIn), w.patchesToPoints(r, 0, w.other, nextOut))
		nextIn.Offset += r.Count(r.patchAxes()) * in.row
		nextOut.Offset += r.Count(r.patchAxes()) * out.row
	}
	w.add(transforms...)
	w.add(w.products(nil, w.channels, w.patches(), in, [2]int{1, in.row}, out, sums.With([]int{sums.plane, sums.row, 0, 1})))
}

// chain returns the tile whose tasks run these kernels in turn. The first reads the image.
func chain(grid int, specs []kernel.Spec) Tile {
	for i := range specs {
		specs[i].Grid = grid
	}
	return Tile{specs, specs[0].Accesses[0]}
}
