// Package tiling cuts loops into tasks that fit the caches and registers, and that can run in
// parallel. Every choice follows from shapes and the instruction set alone, so results do not
// depend on timing or on the number of processors.
package tiling

import (
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A Tile is a loop whose first Grid axes count tasks. A kernel runs the rest.
type Tile struct {
	kernel.Spec
	Grid int
}

// Tasks returns the number of tasks.
func (t Tile) Tasks() int { return t.Count(loop.Span(t.Grid)) }

// Task returns what the kernel of one task does.
func (t Tile) Task() kernel.Spec {
	s := t.Spec
	s.Loop = t.Reorder(loop.Span(len(t.Shape))[t.Grid:])
	return s
}

// A Stage is tiles whose tasks can all run at once.
type Stage struct {
	Tiles  []Tile
	Cycles int // roughly what it takes on one core
}

// A Tiler cuts up the loops of one plan, in order.
type Tiler struct {
	vectorBytes, registers int
	stages                 []Stage
	packed                 map[*loop.Buffer][]packing
}

// New returns a tiler for an instruction set.
func New(isa vec.ISA) *Tiler {
	return &Tiler{vectorBytes: VectorBytes(isa), registers: max(isa.Registers(), 16), packed: map[*loop.Buffer][]packing{}}
}

// VectorBytes returns the vector size to plan for. Plain Go too gains from long inner loops.
func VectorBytes(isa vec.ISA) int {
	if isa == vec.None {
		return 64
	}
	return isa.VectorBytes()
}

// Stages returns the stages that run a loop, one after another.
func (t *Tiler) Stages(l *loop.Loop) []Stage {
	t.stages = nil
	t.add(l)
	return t.stages
}

// add appends the stages of some loops that do not depend on one another.
func (t *Tiler) add(loops ...*loop.Loop) {
	var work work
	for _, l := range loops {
		l = l.Coalesce()
		if _, _, ok := l.Product(); ok {
			t.product(l, &work)
		} else {
			t.plain(l, &work)
		}
	}
	if len(work.Tiles) > 0 {
		t.stages = append(t.stages, work.Stage)
	}
	if len(work.totals) > 0 {
		t.add(work.totals...)
	}
}

// work is a stage in the making, and the loops that will add up its partial results.
type work struct {
	Stage
	totals []*loop.Loop
}

// A budget says how much of some axes one task takes.
type budget struct {
	axes    []int // outermost first
	indices int   // the most that a task should cover
	granule func(axis int) int
}

// cut returns the axis to cut and the chunk that a task takes of it, having taken all of the axes
// after it. It reports false if one task can take everything.
func (b budget) cut(l *loop.Loop) (at, chunk int, ok bool) {
	left := b.indices
	for at = len(b.axes) - 1; at >= 0; at-- {
		size, granule := l.Shape[b.axes[at]], b.granule(b.axes[at])
		if size > max(left, granule) {
			return at, evenChunk(size, max(left, granule), granule), true
		}
		left /= size
	}
	return 0, 0, false
}

// evenChunk returns a multiple of granule, at most limit, that cuts size into parts nearly alike.
func evenChunk(size, limit, granule int) int {
	granules := ceilDiv(size, granule)
	return ceilDiv(granules, ceilDiv(granules, limit/granule)) * granule
}

func single(int) int { return 1 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// tasks adds the tiles of a spec. Its axes start with grid axes that count tasks already; the
// budget's axes come next, and are shared out.
func (w *work) tasks(s kernel.Spec, grid int, b budget) {
	at, chunk, ok := b.cut(s.Loop)
	if !ok {
		w.Tiles = append(w.Tiles, Tile{s, grid})
		return
	}
	for _, s.Loop = range s.Split(b.axes[at], chunk) {
		w.Tiles = append(w.Tiles, Tile{s, b.axes[at] + 1})
	}
}
