package kernel_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/looptest"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

func check(t *testing.T, r *rapid.T, s kernel.Spec) {
	looptest.Check(t, r, s.Loop, func(isa vec.ISA, m looptest.Memory) error { return m.Run(isa, s) })
}

func TestPlainLoopsAtEveryTail(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		outer, first := rapid.SliceOfN(rapid.IntRange(1, 6), 0, 2).Draw(r, "outer"), rapid.IntRange(1, 130).Draw(r, "first")
		for length := first; length < first+16; length++ {
			s := kernel.Spec{Loop: looptest.Plain(r, append(slices.Clone(outer), length))}
			last := len(outer)
			s.Across = last > 0 && !slices.Contains(s.Reduced, true) && kernel.Vectorial(s.Loop, last) && length%2 == 0
			check(t, r, s)
		}
	})
}

func TestProducts(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		size := func(most int) int { return rapid.IntRange(1, most).Draw(r, "size") }
		check(t, r, kernel.Spec{Loop: looptest.Product(r, [5]int{size(2), size(20), size(3), size(9), size(40)}, true), Rows: size(6)})
	})
}

func TestLaps(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		size := func(most int) int { return rapid.IntRange(1, most).Draw(r, "size") }
		l := looptest.Product(r, [5]int{size(2), size(20), size(12), size(30), size(40)}, true)
		check(t, r, kernel.Spec{Loop: l, Rows: size(6), Lap: size(64)})
	})
}

func Example() {
	l := loop.New([]int{3})
	x := loop.Dense(backends.Float32, l.Shape, []int{0})
	l.Store(l.Add(loop.Apply(backends.Mul, backends.Float32, l.Load(x), l.Load(x))), x)
	k, err := kernel.Get(vec.Best(), kernel.Spec{Loop: l})
	if err != nil {
		panic(err)
	}
	memory := make([]byte, x.Buffer.Bytes())
	copy(kernel.Elements[float32](memory), []float32{1, 2, 3})
	k.Run([]int{0}, []int{0}, [][]byte{memory}, new(kernel.Scratch))
	fmt.Println(kernel.Elements[float32](memory))
	// Output: [1 4 9]
}
