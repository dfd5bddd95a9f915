package tiling

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends/internal/loop"
)

// A band is loops that can be cut into the same number of slices, so that each slice of a loop
// needs only that slice of the loops before it. One task then takes a slice through all of them
// while it is in the cache: a few rows through a norm and a network, or one head through attention.
type band struct {
	*BandLimits
	slices   int
	tooLarge int // the bytes of a tensor that needs more slices
	members  []member
	uses     map[*loop.Buffer]use
	shared   int // the bytes that every slice reads
	private  map[*loop.Buffer]*loop.Buffer
}

// A member is a loop whose first axes count slices.
type member struct {
	*loop.Loop
	grid  int
	total *loop.Loop // adds up the slices' results, if the loop reduces across them
}

// A use says how the members of a band touch a buffer.
type use struct {
	partition     // nil if they do not all cut it alike
	high      int // how far the first slice reaches
	members   int
	written   bool
}

// and returns the use of two sets of accesses together.
func (u use) and(v use) use {
	if !slices.Equal(u.partition, v.partition) {
		u.partition = nil
	}
	return use{u.partition, max(u.high, v.high), u.members + v.members, u.written || v.written}
}

// BandLimits say where bands pay: where a tensor would not stay in the caches from one loop to the
// next, provided that the slices and what they share do.
type BandLimits struct {
	MinBytes                      int // of that tensor
	MaxSliceBytes, MaxSharedBytes int
	MinSlices, WantedSlices       int
	MinRows                       int // of a slice of a product, to repay reading its second factor
	MaxProduct                    int // multiply-adds in such a slice, if there is a limit
	// Smaller has the limits for tensors below MinBytes, if there are any.
	Smaller *BandLimits
}

// UsualBands suit a megabyte or so of cache for each core.
var UsualBands = BandLimits{
	MinBytes: 768 << 10, MaxSliceBytes: 256 << 10, MaxSharedBytes: 640 << 10, MinSlices: 32, WantedSlices: 64, MinRows: 32,
	// Small tensors are in some cache anyway. A band keeps them in one core's, and spares the cores from waiting for one another.
	Smaller: &BandLimits{
		MinBytes: 48 << 10, MaxSliceBytes: 64 << 10, MaxSharedBytes: 640 << 10, MinSlices: 4, WantedSlices: 8, MinRows: 16,
		MaxProduct: 1 << 21,
	},
}

// largest returns the access that reaches the most memory.
func largest(l *loop.Loop, accesses []loop.Access) loop.Access {
	return slices.MaxFunc(accesses, func(a, b loop.Access) int { return reach(l, a) - reach(l, b) })
}

// reach returns about how many bytes an access touches.
func reach(l *loop.Loop, a loop.Access) int {
	if a.Buffer.Role == loop.Counter {
		return 0
	}
	return min(a.Distinct(l.Shape), a.Buffer.Len) * a.Buffer.DType.Size()
}

// bandsFrom returns the bands that could start with a loop, best first.
func (limits *BandLimits) bandsFrom(l *loop.Loop) (bands []*band) {
	tooLarge := math.MaxInt
	guide := largest(l, l.Accesses)
	for reach(l, guide) < limits.MinBytes {
		if tooLarge, limits = limits.MinBytes, limits.Smaller; limits == nil {
			return nil
		}
		if a, _, ok := l.Product(); ok { // its weight may be larger than both
			guide = largest(l, []loop.Access{l.Accesses[a], l.Accesses[l.Sinks[0].Access]})
		}
	}
	bytes := reach(l, guide)
	// These give a core's share the fewest tasks that still suit many cores. The others are for
	// later loops that cannot be cut so.
	const choices = 4
	least := max(bytes/limits.MaxSliceBytes, limits.MinSlices)
	var counts []int
	for count := least; count <= 4*least; count++ {
		if guide.Distinct(l.Shape)%count == 0 {
			counts = append(counts, count)
		}
	}
	enough, _ := slices.BinarySearch(counts, limits.WantedSlices)
	slices.Reverse(counts[:enough])
	try := func(count int) {
		b := &band{BandLimits: limits, slices: count, tooLarge: tooLarge, uses: map[*loop.Buffer]use{}}
		if len(bands) < choices && b.joinAlong(l, guide, outermost(l, guide, count)) {
			bands = append(bands, b)
		}
	}
	for _, count := range slices.Concat(counts[enough:], counts[:enough]) {
		try(count)
	}
	for count := least - 1; bands == nil && count >= max(least/2, 2); count-- { // for awkward sizes
		try(count)
	}
	return bands
}

// join adds a loop that works on memory which the band has cut into slices, if it can.
func (b *band) join(l *loop.Loop) bool {
	guides := slices.DeleteFunc(slices.Clone(l.Accesses), func(a loop.Access) bool { return b.uses[a.Buffer].partition == nil })
	if len(guides) == 0 {
		return false
	}
	guide := largest(l, guides)
	return b.joinAlong(l, guide, b.uses[guide.Buffer].partition)
}

// joinAlong adds a loop, cut so as to partition one of its accesses, if it can.
func (b *band) joinAlong(l *loop.Loop, guide loop.Access, p partition) bool {
	m, ok := b.cut(l, guide, p)
	if !ok || reach(l, largest(l, l.Accesses)) >= b.tooLarge {
		return false
	}
	uses, shared := m.uses(), b.shared
	for buffer, own := range uses {
		if known, met := b.uses[buffer]; met {
			if uses[buffer] = own.and(known); uses[buffer].written && uses[buffer].partition == nil {
				return false
			}
		}
	}
	for _, a := range m.Loads() {
		if b.uses[a.Buffer].members == 0 && !m.varies(a) {
			shared += reach(m.Loop, a)
		}
	}
	if shared > b.MaxSharedBytes {
		return false
	}
	for buffer, u := range uses {
		b.uses[buffer] = u
	}
	b.members, b.shared = append(b.members, m), shared
	return true
}

// pays reports whether some large buffer goes from one member to another.
func (b *band) pays() bool {
	for buffer, u := range b.uses {
		if u.members > 1 && u.partition != nil && buffer.Bytes() >= b.MinBytes {
			return true
		}
	}
	return false
}

// cut cuts a loop into the slices that partition an access.
func (b *band) cut(l *loop.Loop, guide loop.Access, p partition) (m member, ok bool) {
	grid, rest, ok := p.cut(l, guide)
	_, _, product := l.Product()
	if !ok || slices.ContainsFunc(grid, func(part loop.Part) bool {
		reduced := l.Reduced[part.Axis]
		return reduced != l.Reduced[grid[0].Axis] || product && part.Axis == len(l.Shape)-1
	}) {
		return m, false
	}
	m = member{Loop: l.Remap(append(grid, rest...)), grid: len(grid)}
	switch slice := m.slice(); {
	case product && m.Reduced[0]:
		if !sumsMuch(slice) {
			return m, false
		}
	case product:
		return m, keepsRows(slice.Coalesce(), b.MinRows) && (b.MaxProduct == 0 || slice.Len() <= b.MaxProduct)
	case !m.Reduced[0]:
		return m, true
	case slice.Count(slice.Axes(true)) < max(b.MinRows/2, 2):
		return m, false
	}
	pieces, total := m.SplitReduction(m.grid-1, 1)
	return member{pieces[0], m.grid, total}, true
}

// sumsMuch reports whether the result of a slice of a product is small beside its factors, as the weight gradient
// of a narrow convolution is. Each slice can then have one of its own.
func sumsMuch(l *loop.Loop) bool {
	const share = 4
	return len(l.Sums()) == 1 && share*l.Count(l.Axes(false)) <= factorsLen(l)
}

// keepsRows reports whether a slice of a product is large enough to run at full speed.
func keepsRows(l *loop.Loop, least int) bool {
	if _, ok := asConvolution(l); ok {
		return rowsOf(l) >= least*outSide*outSide/2 // a patch is as good as two rows
	}
	return rowsOf(l) >= least
}

// slice returns the loop over the first slice.
func (m member) slice() *loop.Loop { return m.Reorder(loop.Span(len(m.Shape))[m.grid:]) }

func (m member) varies(a loop.Access) bool {
	return slices.ContainsFunc(a.Strides[:m.grid], func(stride int) bool { return stride != 0 })
}

// uses returns how the member touches each of its buffers.
func (m member) uses() map[*loop.Buffer]use {
	uses := map[*loop.Buffer]use{}
	for _, a := range m.Accesses {
		u := use{partition: partitionOf(m.Loop, m.grid, a)}
		_, u.high = a.With(a.Strides[m.grid:]).Extent(m.Shape[m.grid:])
		if known, met := uses[a.Buffer]; met {
			u = u.and(known)
		}
		u.members = 1
		uses[a.Buffer] = u
		for _, shift := range a.Shifts {
			uses[shift.Start] = use{members: 1}
		}
	}
	for _, buffer := range m.Stored(nil) {
		u := uses[buffer]
		u.written = true
		uses[buffer] = u
	}
	return uses
}
