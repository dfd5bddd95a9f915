package tiling

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A standIn is a buffer as one slice of a member sees it. The tiler takes it for a buffer of its own.
type standIn struct {
	buffer  *loop.Buffer
	strides []int // along the member's grid
}

// addBand appends the stage of a band, after those of the work that is the same for all its slices.
func (t *Tiler) addBand(b *band) {
	anchor := loop.Access{Buffer: &loop.Buffer{Len: b.slices}, Strides: []int{1}}
	whole := Stage{Tiles: []Tile{{Grid: []int{b.slices}, Anchor: anchor}}, Heirs: b.heirs()}
	var needs []need
	for _, m := range b.members {
		if b.tooLarge == math.MaxInt {
			needs = needsOf(m, len(whole.Tiles[0].Kernels), needs, b.private)
		}
		slice, standIns := b.sliceOf(m)
		varies := func(a loop.Access) bool { return a.Buffer.Role == loop.Private || standIns[a.Buffer] != nil }
		inner := *t
		inner.stages, inner.slices, inner.varies = nil, b.slices, varies
		inner.add(slice)
		for _, stage := range inner.stages {
			common := Stage{Cycles: stage.Cycles}
			for _, tile := range stage.Tiles {
				if !slices.ContainsFunc(tile.Kernels, func(k kernel.Spec) bool { return slices.ContainsFunc(k.Accesses, varies) }) {
					common.Tiles = append(common.Tiles, tile)
					continue
				}
				whole.Tiles[0].Runs = append(whole.Tiles[0].Runs, len(tile.Kernels))
				for _, k := range tile.Kernels {
					for _, buffer := range k.Stored(nil) {
						if standIns[buffer] == nil {
							buffer.Role = loop.Private
						}
					}
					whole.Tiles[0].Kernels = append(whole.Tiles[0].Kernels, m.everySlice(k, standIns))
				}
			}
			if common.Tiles != nil {
				t.stages = append(t.stages, common)
			} else {
				whole.Cycles += stage.Cycles * b.slices
			}
		}
	}
	t.fetchAhead(&whole.Tiles[0], needs)
	t.stages = append(t.stages, whole)
}

// heirs pairs buffers whose slices lie alike, where a slice of the one is done with before that of the
// other is written.
func (b *band) heirs() map[*loop.Buffer][]*loop.Buffer {
	var whole []*loop.Buffer // in the order of their first use
	first, last := map[*loop.Buffer]int{}, map[*loop.Buffer]int{}
	for i, m := range b.members {
		for _, buffer := range m.Buffers(nil) {
			p := b.uses[buffer].partition
			if _, met := first[buffer]; !met && b.private[buffer] == nil && len(p) == 1 && p[0].stride*p[0].size == buffer.Len {
				whole, first[buffer] = append(whole, buffer), i
			}
			last[buffer] = i
		}
	}
	heirs := map[*loop.Buffer][]*loop.Buffer{}
	for _, old := range whole {
		for _, heir := range whole {
			if at := first[heir]; b.uses[heir].written && heir.DType == old.DType && heir.Len == old.Len && heir != old &&
				(last[old] < at || last[old] == at && b.members[at].Replaces(heir, old)) {
				heirs[old] = append(heirs[old], heir)
			}
		}
	}
	return heirs
}

// sliceOf returns the loop over a member's first slice, on private buffers and stand-ins where
// the slices differ.
func (b *band) sliceOf(m member) (*loop.Loop, map[*loop.Buffer]*standIn) {
	slice, standIns := m.slice(), map[*loop.Buffer]*standIn{}
	for i, a := range m.Accesses {
		if private := b.private[a.Buffer]; private != nil {
			slice.Accesses[i].Buffer = private
			continue
		}
		if !m.varies(a) {
			continue
		}
		same := slices.IndexFunc(m.Accesses, func(other loop.Access) bool {
			return other.Buffer == a.Buffer && slices.Equal(other.Strides[:m.grid], a.Strides[:m.grid])
		})
		if same == i {
			own := &loop.Buffer{DType: a.Buffer.DType, Len: a.Buffer.Len}
			if a.Buffer.Role == loop.Counter {
				own.Role = loop.Counter
			}
			slice.Accesses[i].Buffer, standIns[own] = own, &standIn{a.Buffer, a.Strides[:m.grid]}
		}
		slice.Accesses[i].Buffer = slice.Accesses[same].Buffer
	}
	return slice, standIns
}

// everySlice returns a kernel of the first slice with the member's grid before its own.
func (m member) everySlice(k kernel.Spec, standIns map[*loop.Buffer]*standIn) kernel.Spec {
	grid := make([]loop.Part, m.grid)
	for axis := range grid {
		grid[axis].Size = m.Shape[axis]
	}
	k.Loop, k.Grid = k.Remap(append(grid, k.Parts(loop.Span(len(k.Shape)))...)), m.grid+k.Grid
	for i, a := range k.Accesses {
		if s := standIns[a.Buffer]; s != nil {
			k.Accesses[i].Buffer = s.buffer
			copy(a.Strides, s.strides)
		}
	}
	return k
}

// keepPrivate gives each band its own small copy of the buffers that nothing outside it touches.
func keepPrivate(jobs []Job) {
	if !slices.ContainsFunc(jobs, func(j Job) bool { return j.band != nil }) {
		return
	}
	users := map[*loop.Buffer]int{}
	for _, j := range jobs {
		if j.band == nil {
			for _, buffer := range j.Steps[0].Buffers() {
				users[buffer]++
			}
			continue
		}
		for buffer := range j.band.uses {
			users[buffer]++
		}
	}
	for _, j := range jobs {
		if j.band == nil {
			continue
		}
		j.band.private = map[*loop.Buffer]*loop.Buffer{}
		for buffer, u := range j.band.uses {
			if users[buffer] == 1 && buffer.Role == loop.Temporary && u.written && len(u.partition) == 1 && u.high <= u.partition[0].stride {
				j.band.private[buffer] = &loop.Buffer{DType: buffer.DType, Len: u.high, Role: loop.Private}
			}
		}
	}
}
