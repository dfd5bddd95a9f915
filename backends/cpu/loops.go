package cpu

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
)

// A loopStep runs kernels whose tasks do not depend on one another.
type loopStep struct {
	launches []launch
	tasks    int
	parallel bool
}

// A launch calls one kernel at every index of a grid.
type launch struct {
	kernel         *kernel.Kernel
	slots, offsets []int // of each access
	shifts         []shift
	grid           []int
	strides        [][]int // in bytes, by axis of the grid and access
	tasks          int
}

type loopJob struct {
	*loopStep
	memory [][]byte
}

func (s *loopStep) run(r *run) *backends.Fault {
	if s.parallel {
		r.loops = loopJob{s, r.memory}
		helpers.Run(s.tasks, &r.loops, &r.scratch)
		return nil
	}
	for i := range s.launches {
		l := &s.launches[i]
		for task := range l.tasks {
			l.do(task, r.memory, &r.scratch)
		}
	}
	return nil
}

// Do runs one task, counting through the launches in order.
func (j *loopJob) Do(task int, s *scratch) {
	i := 0
	for ; task >= j.launches[i].tasks; i++ {
		task -= j.launches[i].tasks
	}
	j.launches[i].do(task, j.memory, s)
}

func (l *launch) do(task int, memory [][]byte, s *scratch) {
	offsets := l.offsets
	if task > 0 || len(l.shifts) > 0 {
		offsets = append(s.offsets[:0], offsets...)
		for i := range l.shifts {
			offsets[l.shifts[i].access] += l.shifts[i].bytes(memory)
		}
		for axis, size := range slices.Backward(l.grid) {
			index := task % size
			task /= size
			for i, stride := range l.strides[axis] {
				offsets[i] += index * stride
			}
		}
	}
	l.kernel.Run(l.slots, offsets, memory, &s.Scratch.Scratch)
}
