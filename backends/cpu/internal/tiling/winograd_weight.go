package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// weightGradient sums, at each point, the products of the image's patches and the result's
// gradient's, and transforms those sums to the 9 taps.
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
		stage.Tiles = append(stage.Tiles, w.chain(task, grid, specs))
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
	w.add(slices.Concat(
		w.eachRegion(in, func(r region, in spread) *loop.Loop { return w.patchesToPoints(r, 0, w.image, in) }),
		w.eachRegion(out, func(r region, out spread) *loop.Loop { return w.patchesToPoints(r, 0, w.other, out) }))...)
	w.add(w.products(nil, w.channels, w.patches(), in, [2]int{1, in.row}, out, sums.With([]int{sums.plane, sums.row, 0, 1})))
}
