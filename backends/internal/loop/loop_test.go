package loop_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/loop"
)

func dense(shape []int, order ...int) loop.Access { return loop.Dense(backends.Float32, shape, order) }

func TestExtentCoversNegativeStridesAndShifts(t *testing.T) {
	a := loop.Access{Offset: 10, Strides: []int{-5, 0, 1}, Shifts: []loop.Shift{{Stride: 20, Limit: 2}}}
	low, high := a.Extent([]int{3, 7, 4})
	assert.Equal(t, [2]int{0, 54}, [2]int{low, high})
}

func TestMemoryOrderFollowsTheFirstAccessThatDecides(t *testing.T) {
	shape := []int{2, 3, 4}
	assert.Equal(t, []int{2, 0, 1}, loop.MemoryOrder(shape, loop.Span(3), dense(shape, 2, 0, 1), dense(shape, 0, 1, 2)))
	assert.Equal(t, []int{2, 1, 0}, loop.MemoryOrder(shape, loop.Span(3), dense(shape, 1), dense(shape, 2, 1, 0)))
}

func TestSplitLeavesARemainder(t *testing.T) {
	shape := []int{10, 2}
	pieces := loop.Copy(shape, dense(shape, 0, 1), dense(shape, 1, 0)).Split(0, 4)
	assert.Equal(t, [][]int{{2, 4, 2}, {1, 2, 2}}, [][]int{pieces[0].Shape, pieces[1].Shape})
	assert.Equal(t, []int{8, 2, 1}, pieces[0].Accesses[0].Strides)
	assert.Equal(t, []int{16, 8}, []int{pieces[1].Accesses[0].Offset, pieces[1].Accesses[1].Offset})
}

func TestPruneDropsWhatNoSinkNeeds(t *testing.T) {
	shape := []int{3}
	l := loop.Copy(shape, dense(shape, 0), dense(shape, 0))
	want := l.Clone()
	l.Add(loop.Apply(backends.Neg, backends.Float32, l.Load(dense(shape, 0))))
	assert.Equal(t, want, l.Prune(loop.All))
}

// Both sides of this copy walk the last two axes as one.
func ExampleLoop_Coalesce() {
	shape := []int{2, 3, 4}
	from, to := loop.Dense(backends.Float32, shape, []int{0, 1, 2}), loop.Dense(backends.Float32, shape, []int{1, 2, 0})
	fmt.Println(loop.Copy(shape, from, to).Coalesce().Shape)
	// Output: [2 12]
}
