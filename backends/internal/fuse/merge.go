package fuse

import (
	"cmp"
	"slices"

	"github.com/tapir/tapir/backends/internal/loop"
)

// merge returns one loop that does the work of host and then that of guest, or nil. The two must
// walk some buffer alike or have one shape, and the guest may use of the host's results only the one at its own index.
func (f *fuser) merge(host, guest *loop.Loop) *loop.Loop {
	if len(host.Code)+len(guest.Code) > maxCode || accessesOf(host)+accessesOf(guest) > f.MaxAccesses {
		return nil
	}
	return f.attach(host, guest)
}

// attach is like merge, however large the result.
func (f *fuser) attach(host, guest *loop.Loop) *loop.Loop {
	_, _, product := guest.Product()
	if _, ok := f.classOfLoop(host).join(f.classOfLoop(guest)); !ok || product {
		return nil
	}
	for _, load := range guest.Loads() {
		for i, anchor := range host.Accesses {
			if !anchor.SameStart(load) {
				continue
			}
			late := slices.ContainsFunc(host.Sinks, func(s loop.Sink) bool { return s.Access == i && s.Late })
			if h, g := f.align(host, guest, anchor, load, late); h != nil {
				return f.join(h, g, late)
			}
		}
	}
	if slices.Equal(host.Shape, guest.Shape) && !slices.Contains(host.Reduced, true) && !slices.Contains(guest.Reduced, true) {
		return f.join(host, guest, false)
	}
	return nil
}

// accessesOf counts a loop's accesses, and one more for each reduction, which a device may split
// into partial results.
func accessesOf(l *loop.Loop) int {
	n := len(l.Accesses)
	for _, in := range l.Code {
		if in.Reduces() {
			n++
		}
	}
	return n
}

// align returns both loops over one shape, in the host's order, such that their accesses to a
// buffer are equal. A late guest does not run along the host's reduced axes.
func (f *fuser) align(host, guest *loop.Loop, anchor, load loop.Access, late bool) (h, g *loop.Loop) {
	_, _, product := host.Product()
	if product && !late {
		return nil, nil
	}
	axes := loop.Span(len(host.Shape))
	if late {
		axes = host.Axes(false)
	}
	hostRuns, guestRuns := runsOf(host, axes, anchor), runsOf(guest, loop.Span(len(guest.Shape)), load)
	type pair struct{ host, guest loop.Part }
	cuts := make([][]pair, len(host.Shape)) // of each host axis, innermost first
	for len(hostRuns) > 0 && len(guestRuns) > 0 {
		a, b := &hostRuns[0], &guestRuns[0]
		size := min(a.Size, b.Size)
		if a.stride == 0 || a.stride != b.stride || a.Size%size != 0 || b.Size%size != 0 {
			return nil, nil
		}
		if product && size < a.Size && !f.Threaded && !f.tiles(host, a.Axis, size) {
			return nil, nil
		}
		axis := a.Axis
		cuts[axis] = append(cuts[axis], pair{take(&hostRuns, size), take(&guestRuns, size)})
	}
	if len(hostRuns)+len(guestRuns) > 0 {
		return nil, nil
	}
	var hostParts, guestParts []loop.Part
	for axis, size := range host.Shape {
		if cuts[axis] == nil {
			cuts[axis] = []pair{{loop.Part{Axis: axis, Size: size, Step: 1}, loop.Part{Size: size}}}
		}
		for _, cut := range slices.Backward(cuts[axis]) {
			hostParts, guestParts = append(hostParts, cut.host), append(guestParts, cut.guest)
		}
	}
	return host.Remap(hostParts), guest.Remap(guestParts)
}

// A run is what is left of an axis, with its stride in the access that two loops are aligned by.
type run struct {
	loop.Part
	stride int
}

// runsOf returns the axes, innermost in the access first.
func runsOf(l *loop.Loop, axes []int, a loop.Access) []run {
	runs := make([]run, len(axes))
	for i, axis := range axes {
		runs[i] = run{loop.Part{Axis: axis, Size: l.Shape[axis], Step: 1}, a.Strides[axis]}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(max(a.stride, -a.stride), max(b.stride, -b.stride)) })
	return runs
}

// take cuts the innermost size indices off the first run.
func take(runs *[]run, size int) loop.Part {
	r := &(*runs)[0]
	part := loop.Part{Axis: r.Axis, Size: size, Step: r.Step}
	if r.Size, r.Step, r.stride = r.Size/size, r.Step*size, r.stride*size; r.Size == 1 {
		*runs = (*runs)[1:]
	}
	return part
}

// tiles reports whether a product keeps its speed when an axis is cut into runs of this size.
func (f *fuser) tiles(product *loop.Loop, axis, size int) bool {
	const minRows, minVectors = 8, 2
	if axis == len(product.Shape)-1 {
		return size*product.Accesses[0].Buffer.DType.Size()%(minVectors*f.VectorBytes) == 0
	}
	return size >= minRows
}

// join merges two loops over one shape.
func (f *fuser) join(host, guest *loop.Loop, late bool) *loop.Loop {
	reduces := slices.Contains(guest.Reduced, true)
	if reduces && (late || slices.Contains(host.Reduced, true) && !slices.Equal(host.Reduced, guest.Reduced)) || !f.keepsSpeed(host, guest, late) {
		return nil
	}
	m := host.CloneFor(guest)
	if reduces {
		m.Reduced = guest.Reduced
	}
	ok := true
	at := m.Inline(guest, func(a loop.Access) int {
		written := false
		for _, s := range host.Sinks {
			to := host.Accesses[s.Access]
			if to.Equal(a) && s.Late == late && !f.lanes(host.LaneBytes()).narrows(a.Buffer.DType) {
				return s.Value
			}
			written = written || to.Buffer == a.Buffer
		}
		ok = ok && !written
		return m.Load(a)
	})
	for _, s := range guest.Sinks {
		to := guest.Accesses[s.Access]
		m.Sinks = append(m.Sinks, loop.Sink{Value: at[s.Value], Access: m.Use(to), Late: s.Late || late, Require: s.Require})
	}
	// An offset is worked out before the loop starts, so the loop cannot be what computes it.
	for _, a := range guest.Accesses {
		for _, shift := range a.Shifts {
			ok = ok && !slices.ContainsFunc(host.Accesses, func(h loop.Access) bool { return h.Buffer == shift.Start })
		}
	}
	if !ok {
		return nil
	}
	return m
}

// keepsSpeed reports whether the guest would run on whole vectors of the host.
func (f *fuser) keepsSpeed(host, guest *loop.Loop, late bool) bool {
	inner := len(host.Shape) - 1
	if inner < 0 {
		return true
	}
	if late && host.Reduced[inner] {
		// It would run on one element at a time.
		const fewResults = 16
		return f.Threaded || guest.Cost() <= maxRepeatCost || host.Count(host.Axes(false)) <= fewResults
	}
	return !slices.ContainsFunc(guest.Accesses, func(a loop.Access) bool {
		return a.Strided(inner) && !slices.ContainsFunc(host.Accesses, a.Equal)
	})
}
