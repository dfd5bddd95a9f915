package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A packing is a copy of what an access reads over a shape.
type packing struct {
	shape    []int
	from, to loop.Access
	second   int // if it is made of pairs, how far the second of each lies from the first
}

func (p *packing) same(q packing) bool {
	return slices.Equal(p.shape, q.shape) && p.from.Equal(q.from) && p.second == q.second
}

// maxPackings is how many copies of one input are remembered, for later loops to use too.
const maxPackings = 8

// copyOf returns the access to a copy of from, over a shape. The copy has these axes, in this order,
// and rows that are a multiple of this many elements. copyOf appends the loop that makes it, unless
// an earlier one did.
func (t *Tiler) copyOf(shape []int, from loop.Access, axes []int, rowMultiple, second int, copies *[]*loop.Loop) loop.Access {
	source := loop.Copy(shape, from, from).Reorder(axes)
	p := packing{shape: source.Shape, from: source.Accesses[0], second: second}
	known, constant := t.packed[from.Buffer]
	if at := slices.IndexFunc(known, p.same); at >= 0 {
		p = known[at]
	} else {
		padded := slices.Clone(p.shape)
		padded[len(padded)-1] = ceilDiv(padded[len(padded)-1], rowMultiple) * rowMultiple
		p.to = loop.Dense(from.Buffer.DType, padded, loop.Span(len(padded)))
		*copies = append(*copies, p.loop())
		if constant || from.Buffer.Role == loop.Input {
			t.packed[from.Buffer], t.packed[p.to.Buffer] = append(known[max(len(known)-maxPackings, 0):], p), nil
		}
	}
	to := p.to.With(make([]int, len(shape)))
	for i, axis := range axes {
		to.Strides[axis] = p.to.Strides[i]
	}
	return to
}

func (p *packing) loop() *loop.Loop {
	if p.second == 0 {
		return loop.Copy(p.shape, p.from, p.to)
	}
	l, other := loop.New(p.shape), p.from
	other.Offset += p.second
	l.Store(l.Add(loop.Apply(loop.Pair, backends.Float32, l.Load(p.from), l.Load(other))), p.to)
	return l
}

// varying returns the axes along which an access moves, and then the last one in any case.
func varying(a loop.Access, axes []int, last int) []int {
	return append(slices.DeleteFunc(axes, func(axis int) bool { return a.Strides[axis] == 0 || axis == last }), last)
}

// packFactor returns a product that multiplies a copy of its factor 0 or 1, which lies in the order of its axes.
func (t *Tiler) packFactor(l *loop.Loop, factor, rowMultiple int, copies *[]*loop.Loop) *loop.Loop {
	shape, from := l.Factors(factor)
	return l.WithFactors(factor, t.copyOf(shape, from, varying(from, loop.Span(len(shape)), len(l.Shape)-1), rowMultiple, 0, copies))
}

// needsPacking reports whether the second factor should be copied into contiguous panels, given how
// many tiles will read each.
func (t *Tiler) needsPacking(l *loop.Loop, reuse, width int) bool {
	_, index, _ := l.Product()
	b, reduced := l.Accesses[index], l.Axes(true)
	if b.Strides[len(l.Shape)-1] != 1 {
		return true
	}
	step := b.Strides[reduced[len(reduced)-1]]
	if step == width {
		return false
	}
	// A panel whose rows lie far apart, above all by a power of two, uses only part of the caches.
	// One whose rows straddle cache lines takes more of them.
	stride := max(step, -step) * b.Buffer.DType.Size()
	reach := stride * l.Count(reduced)
	crowded := min(stride&-stride, page)*l.Count(reduced) >= nearBytes || stride%align.Line != 0 && reach >= nearBytes
	often := crowded && b.Buffer.Bytes() <= maxCrowdedBytes && t.countReads(b, reuse*t.repeats(l, b)) >= 64
	return often || reuse >= 4 && stride%1024 == 0 && reach > panelBytes || reuse >= 32 && stride >= 1024 && reach > 4*panelBytes
}

// maxCrowdedBytes is the largest factor whose copy is worth its memory for the nearest cache's sake alone.
const maxCrowdedBytes = 8 << 20

// A start is where an access begins.
type start struct {
	buffer *loop.Buffer
	offset int
}

// countReads adds to the times that a factor has been read, and returns them. Only an input's go on from loop to loop, as its copies do.
func (t *Tiler) countReads(factor loop.Access, times int) int {
	if factor.Buffer.Role != loop.Input || factor.Shifts != nil {
		return times
	}
	at := start{factor.Buffer, factor.Offset}
	t.read[at] += times
	return t.read[at]
}

// packFactors makes the second factor of each panel contiguous, in a stage of its own.
func (t *Tiler) packFactors(panels []*loop.Loop, lanes int) {
	var copies []*loop.Loop
	for i, l := range panels {
		panels[i] = t.packFactor(l, 1, lanes, &copies)
	}
	t.add(copies...)
}

// packRows copies a product's first factor into strips, if its rows are contiguous but each step of
// the sum is a multiple of half a page away. All of a tile's loads would then compete for a few
// sets of the caches. That is the case in the weight gradients of wide layers.
func (t *Tiler) packRows(l *loop.Loop) *loop.Loop {
	const strip, minColumns = 64, 128
	a, _, _ := l.Product()
	strides, reduced := l.Accesses[a].Strides, l.Axes(true)
	row, stride := slices.Index(strides, 1), strides[reduced[len(reduced)-1]]*l.Accesses[a].Buffer.DType.Size()
	if row < 0 || l.Reduced[row] || l.Shape[row]%strip != 0 || stride%2048 != 0 || stride*l.Count(reduced) <= 4*panelBytes ||
		t.countReads(l.Accesses[a], l.Shape[len(l.Shape)-1]) < minColumns {
		return l
	}
	l = l.Split(row, strip)[0]
	order := append(slices.Delete(loop.Span(len(l.Shape)), row+1, row+2), row+1)
	var copies []*loop.Loop
	packed := t.packFactor(l.Reorder(order), 0, 1, &copies)
	t.add(copies...)
	return packed.Reorder(slices.Insert(loop.Span(len(order)-1), row+1, len(order)-1))
}

const (
	minTransposedLen = 512 // the fewest elements that are worth a stage to transpose them
	manyReads        = 16  // of each element, after which any copy has paid
	minChoppedLen    = 1 << 14
	manyStreams      = 4
)

// repeats returns how many times what an access of a loop reads is read, counting the other slices of a band.
func (t *Tiler) repeats(l *loop.Loop, a loop.Access) int {
	if t.varies == nil || t.varies(a) || !slices.ContainsFunc(l.Accesses, t.varies) {
		return 1
	}
	return t.slices
}

// packCrossing transposes, in a stage of its own, each load that runs across the last axis of a
// loop which reduces or which reads it many times. Such a loop would gather it lane by lane. It does the
// same where squares would cut many other accesses into short pieces, as in the update of a convolution's weight.
func (t *Tiler) packCrossing(l *loop.Loop, lanes int) *loop.Loop {
	var copies []*loop.Loop
	original, last := l, len(l.Shape)-1
	streams := len(slices.DeleteFunc(slices.Clone(l.Accesses), func(a loop.Access) bool { return a.Strides[last] != 1 }))
	chops := streams >= manyStreams && l.Shape[last]*l.LaneBytes() < 2*align.Line && l.Len() >= minChoppedLen
	for i, in := range l.Code {
		if in.Op != backends.Input || l.Shape[last] < lanes/2 {
			continue
		}
		a := l.Accesses[in.Access]
		distinct := a.Distinct(l.Shape)
		if !a.Strided(last) || distinct > a.Buffer.Len || l.Len() < minTransposedLen {
			continue
		}
		transposes := slices.Contains(a.Strides, 1) && a.Strides[last] >= lanes/2 && distinct >= minTransposedLen
		if distinct*manyReads <= l.Len()*t.repeats(l, a) || transposes && (chops || distinct < l.Len() || slices.Contains(l.Reduced, true)) {
			l = l.Clone()
			load := l.Load(t.copyOf(l.Shape, a, varying(a, loop.Span(len(l.Shape)), last), 1, 0, &copies))
			l.Code[i] = l.Code[load]
		}
	}
	t.add(copies...)
	if l == original {
		return l
	}
	if chops {
		return l.Prune(loop.All).Coalesce()
	}
	return l.Prune(loop.All)
}
