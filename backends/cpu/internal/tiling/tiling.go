// Package tiling cuts loops into tasks that fit the caches and registers, and that can run in
// parallel. Every choice follows from shapes and the instruction set alone, so results do not
// depend on timing or on the number of processors.
package tiling

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

// A Tile is tasks that each run some kernels in turn. Most have one.
type Tile struct {
	Kernels []kernel.Spec
	Grid    []int       // of the tasks
	Anchor  loop.Access // over the grid: tasks that are close in it had best run on one core
	// Runs says how many kernels in a row have the same grid, which is the tile's own or a finer one.
	// A task takes each of its indices in that grid through the run, before it starts on the next run.
	Runs []int
}

// Tasks returns the number of tasks.
func (t *Tile) Tasks() int { return backends.Type{Shape: t.Grid}.Len() }

// A Stage is tiles whose tasks can all run at once.
type Stage struct {
	Tiles  []Tile
	Cycles int // roughly what it takes on one core
	// Heirs has, for a band, the buffers that could be written in the memory of each that it reads.
	Heirs map[*loop.Buffer][]*loop.Buffer
}

// A Tiler cuts up the loops of one plan, in order.
type Tiler struct {
	// Pairs lets products round their factors to bfloat16. The instruction set must have pairs.
	Pairs bool

	vectorBytes, registers int
	generates              bool                   // whether kernels are machine code
	slices                 int                    // how many times the loops will run: once, but in a band
	varies                 func(loop.Access) bool // in a band, from slice to slice
	stages                 []Stage
	packed                 map[*loop.Buffer][]packing // of inputs, and of their copies
	read                   map[start]int              // how often products have read inputs that packing would help
}

// New returns a tiler for an instruction set.
func New(isa vec.ISA) *Tiler {
	return &Tiler{
		vectorBytes: VectorBytes(isa), registers: max(isa.Registers(), 16), generates: isa != vec.None,
		slices: 1, packed: map[*loop.Buffer][]packing{}, read: map[start]int{},
	}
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

// JobStages is like Stages, for a job of loops.
func (t *Tiler) JobStages(j Job) []Stage {
	if j.band == nil {
		return t.Stages(j.Steps[0].Loop)
	}
	t.stages = nil
	t.addBand(j.band)
	return t.stages
}

// wantedTasks returns how many tasks to cut a large loop into.
func (t *Tiler) wantedTasks() int { return ceilDiv(wantedTasks, t.slices) }

// add appends the stages of some loops that do not depend on one another.
func (t *Tiler) add(loops ...*loop.Loop) {
	var work work
	for _, l := range loops {
		l = l.Coalesce()
		if _, _, ok := l.Product(); ok {
			if t.winograd(l) {
				continue
			}
			l = t.asDots(l)
		}
		if _, _, ok := l.Product(); ok {
			var body *loop.Loop
			body, l = t.splitTail(l)
			if t.product(body, &work); l == nil {
				continue
			}
		}
		if _, _, ok := l.Product(); ok {
			t.product(l, &work)
		} else if !t.dots(l, &work) {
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
// It prefers an even number of them, which comes out even on two cores, and no part left over,
// which would need a kernel of its own.
func evenChunk(size, limit, granule int) int {
	granules := ceilDiv(size, granule)
	parts := ceilDiv(granules, limit/granule)
	if parts == 1 {
		return granules * granule
	}
	parts += parts % 2
	for exact := parts; exact < parts*3/2+1 && size%granule == 0; exact += 2 {
		if granules%exact == 0 {
			return size / exact
		}
	}
	return ceilDiv(granules, parts) * granule
}

func single(int) int { return 1 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// specs returns a spec cut into tasks. The budget's axes are its first.
func (b budget) specs(s kernel.Spec) (specs []kernel.Spec) {
	at, chunk, ok := b.cut(s.Loop)
	if !ok {
		return []kernel.Spec{s}
	}
	s.Grid = b.axes[at] + 1
	for _, s.Loop = range s.Split(b.axes[at], chunk) {
		specs = append(specs, s)
	}
	return specs
}

// tasks adds the tiles of a spec.
func (w *work) tasks(s kernel.Spec, b budget) {
	for _, piece := range b.specs(s) {
		w.Tiles = append(w.Tiles, Tile{Kernels: []kernel.Spec{piece}, Grid: piece.Shape[:piece.Grid], Anchor: anchor(piece.Loop), Runs: []int{1}})
	}
}

// anchor returns the access that a loop's tasks should be shared out by: the largest, or else a
// store. A product's second factor comes first once it is too large for each core to cache it all.
func anchor(l *loop.Loop) loop.Access {
	accesses := slices.Clone(l.Accesses)
	if _, b, ok := l.Product(); ok {
		if accesses[b].Buffer.Bytes() > 2*panelBytes {
			return accesses[b]
		}
		accesses = slices.Delete(accesses, b, b+1)
	}
	if len(l.Code) > 1 || accesses[0].Buffer.Role == loop.Input { // a copy stays with the core that made its source
		slices.Reverse(accesses)
	}
	return slices.MaxFunc(accesses, func(a, b loop.Access) int {
		return min(a.Distinct(l.Shape), a.Buffer.Len) - min(b.Distinct(l.Shape), b.Buffer.Len)
	})
}
