package cpu

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/irregular"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/tiling"
	"github.com/tapir/tapir/backends/internal/arena"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/internal/align"
)

// A compiler binds the steps of a schedule to kernels and to memory.
type compiler struct {
	device
	*plan
	offsets map[*loop.Buffer]int // in the arena, or whatever block they are in
}

// schedule fuses and tiles a program.
func (d device) schedule(p *backends.Program) (*fuse.Schedule, []unit) {
	schedule := fuse.Program(p, fuse.Target{
		VectorBytes: tiling.VectorBytes(d.isa), MaxAccesses: kernel.MaxAccesses - 8, // tiling adds some
		Folds: true, Fuses: kernel.Vectorizes, Strided: irregular.Has,
	})
	tiling.Stagger(schedule.Steps)
	tiler := tiling.New(d.isa)
	tiler.Pairs = p.MixedPrecision && d.isa.HasPairs()
	units := unitsOf(schedule, tiler, cmp.Or(d.bands, &tiling.UsualBands))
	if slices.ContainsFunc(p.Nodes, func(n backends.Node) bool { return n.Lasting }) {
		units = withDerivations(units)
	}
	return schedule, grouped(units)
}

func (d device) Compile(p *backends.Program) (backends.Plan, error) {
	schedule, units := d.schedule(p)
	c := compiler{device: d, plan: &plan{owner: d.resources, lifetimes: lifetimesOf(units), outputs: len(p.Outputs), requires: schedule.Requires}}
	c.offsets, c.arenaBytes = place(units, schedule.Flags)
	if err := align.Check(c.arenaBytes); err != nil {
		return nil, err
	}
	for c.derivations < len(units) && units[c.derivations].derivation != nil {
		c.derivations++
	}
	c.flags = c.offsets[schedule.Flags]
	defer c.reserve()()
	for _, u := range units {
		s, err := c.step(u)
		if err != nil {
			return nil, err
		}
		c.steps = append(c.steps, s)
	}
	return c.plan, nil
}

// place returns the offsets of the temporary buffers, and the size of the arena.
func place(units []unit, flags *loop.Buffer) (map[*loop.Buffer]int, int) {
	owners, touched := inheritances(units), [][]*loop.Buffer{{flags}}
	for _, u := range units {
		buffers := slices.Clone(u.buffers)
		for i, b := range buffers {
			buffers[i] = cmp.Or(owners[b], b)
		}
		touched = append(touched, buffers)
	}
	offsets, size := arena.Place(append(touched, touched[0]))
	for heir, owner := range owners {
		offsets[heir] = offsets[owner]
	}
	return offsets, size
}

func (c *compiler) step(u unit) (step, error) {
	switch {
	case u.awaits:
		return awaitStep(u.node.Index), nil
	case u.node != nil:
		return c.nodeStep(u.node)
	case u.derivation != nil:
		return c.derivedStep(u.derivation)
	}
	return c.loopStep(u)
}

func (c *compiler) loopStep(u unit) (step, error) {
	s := &loopStep{tasks: tasksOf(u.Tiles), parallel: u.parallel()}
	for _, tile := range u.Tiles {
		ch, kernels := chain{privateBytes: c.placePrivate(tile)}, tile.Kernels
		for _, length := range tile.Runs {
			r := launches{times: kernels[0].Tasks() / tile.Tasks()}
			for _, spec := range kernels[:length] {
				l, err := c.launch(spec)
				if err != nil {
					return nil, err
				}
				r.each = append(r.each, l)
			}
			ch.runs, kernels = append(ch.runs, r), kernels[length:]
		}
		s.chains = append(s.chains, ch)
	}
	return s, nil
}

// placePrivate gives a tile's private buffers their offsets, and returns the size of a task's memory.
func (c *compiler) placePrivate(tile tiling.Tile) int {
	if len(tile.Kernels) == 1 {
		return 0
	}
	touched, kernels := make([][]*loop.Buffer, len(tile.Runs)), tile.Kernels
	for i, length := range tile.Runs {
		for _, k := range kernels[:length] {
			touched[i] = k.Buffers(touched[i])
		}
		touched[i], kernels = slices.DeleteFunc(touched[i], func(b *loop.Buffer) bool { return !isPrivate(b) }), kernels[length:]
	}
	offsets, size := arena.Place(touched)
	maps.Copy(c.offsets, offsets)
	return size
}

func (c *compiler) launch(spec kernel.Spec) (l launch, err error) {
	for _, a := range spec.Accesses {
		// Generated code checks nothing, so a fault in planning must stop here.
		if low, high := a.Extent(spec.Shape); low < 0 || high > a.Buffer.Len {
			return l, fmt.Errorf("internal error: a loop over %v reaches [%d, %d) in a buffer of %d", spec.Shape, low, high, a.Buffer.Len)
		}
	}
	l = launch{grid: spec.Shape[:spec.Grid], strides: make([][]int, spec.Grid)}
	firsts, _ := spec.Bases()
	for i, first := range firsts {
		a := spec.Accesses[first]
		at := c.locate(a)
		l.slots, l.offsets = append(l.slots, at.slot), append(l.offsets, at.offset)
		for _, shift := range at.shifts {
			shift.access = i
			l.shifts = append(l.shifts, shift)
		}
		for axis := range l.strides {
			l.strides[axis] = append(l.strides[axis], a.Strides[axis]*a.Buffer.Unit())
		}
	}
	l.kernel, err = kernel.Get(c.isa, spec)
	return l, err
}

// locate returns where an access starts.
func (c *compiler) locate(a loop.Access) location {
	at := location{slot: arenaSlot, offset: c.offsets[a.Buffer]}
	switch a.Buffer.Role {
	case loop.Private:
		at.slot = privateSlot
	case loop.Counter:
		at.slot = counterSlot
	case loop.Derived:
		at.slot = firstDerivedSlot + a.Buffer.Index
	case loop.Output:
		at.slot = firstDerivedSlot + c.derivations + a.Buffer.Index
	case loop.Input:
		at.slot = firstDerivedSlot + c.derivations + c.outputs + a.Buffer.Index
	}
	size := a.Buffer.Unit()
	at.offset += a.Offset * size
	for _, s := range a.Shifts {
		at.shifts = append(at.shifts, shift{start: c.locate(loop.Access{Buffer: s.Start}), stride: s.Stride * size, limit: s.Limit})
	}
	return at
}
