package tiling_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/looptest"
	"github.com/tapir/tapir/backends/cpu/internal/tiling"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/loop"
)

func check(t *testing.T, r *rapid.T, l *loop.Loop) {
	looptest.Check(t, r, l, func(isa vec.ISA, m looptest.Memory) (err error) {
		for _, stage := range tiling.New(isa).Stages(l) {
			for _, tile := range stage.Tiles {
				err = errors.Join(err, m.Run(isa, tile.Kernels...))
			}
		}
		return err
	})
}

// fill draws sizes, none less than 2, whose product is at most about n.
func fill(r *rapid.T, shape []int, n int) []int {
	for i, axis := range rapid.Permutation(loop.Span(len(shape))).Draw(r, "axes") {
		size := n
		if i < len(shape)-1 {
			size = min(n, rapid.SampledFrom([]int{1, 3, 8, 19, 70, 150, 300, 1100}).Draw(r, "size"))
		}
		shape[axis] = max(size-rapid.IntRange(0, 3).Draw(r, "less"), 2)
		n = max(n/shape[axis], 1)
	}
	return shape
}

func TestPlainLoops(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape := make([]int, rapid.IntRange(1, 4).Draw(r, "rank"))
		check(t, r, looptest.Plain(r, fill(r, shape, rapid.SampledFrom([]int{50, 3000, 70000}).Draw(r, "elements"))))
	})
}

func TestProducts(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		sizes := fill(r, make([]int, 3), rapid.SampledFrom([]int{500, 40000}).Draw(r, "elements"))
		few := rapid.IntRange(1, 2)
		check(t, r, looptest.Product(r, [5]int{few.Draw(r, "batch"), sizes[0], few.Draw(r, "depth"), sizes[1], sizes[2]}, false))
	})
}

// A long sum takes two stages: one for partial sums, and one that adds them up.
func Example() {
	l := loop.New([]int{1_000_000})
	l.Reduced[0] = true
	sum := l.Add(loop.Apply(backends.ReduceSum, backends.Float32, l.Load(loop.Dense(backends.Float32, l.Shape, []int{0}))))
	l.Sinks = []loop.Sink{{Value: sum, Access: l.Use(loop.Dense(backends.Float32, l.Shape, nil)), Late: true}}
	fmt.Println(len(tiling.New(vec.AVX2).Stages(l)))
	// Output: 2
}

func TestNoTaskOfDotsIsLong(t *testing.T) {
	for few := 2; few <= 8; few++ {
		l := loop.New([]int{few, 100_001, 256})
		l.Reduced[2] = true
		load := func(axis int) int { return l.Load(loop.Dense(backends.Float32, l.Shape, []int{axis, 2})) }
		sum := loop.Apply(backends.ReduceSum, backends.Float32, l.Add(loop.Apply(backends.Mul, backends.Float32, load(0), load(1))))
		sum.Value = loop.Fused
		l.Sinks = []loop.Sink{{Value: l.Add(sum), Access: l.Use(loop.Dense(backends.Float32, l.Shape, []int{0, 1})), Late: true}}
		for _, isa := range []vec.ISA{vec.AVX2, vec.AVX512} {
			for _, tile := range tiling.New(isa).Stages(l)[0].Tiles {
				k := tile.Kernels[0]
				require.NotZero(t, k.Dots)
				require.Less(t, k.Len()/k.Tasks(), 1<<23, "%d rows on %v", few, isa)
			}
		}
	}
}

// convolution returns the product of padded images, channels last, and a weight of some taps each way.
func convolution(height, width, tapsDown, tapsAcross, in, out int) *loop.Loop {
	l, row := loop.New([]int{height, width, tapsDown, tapsAcross, in, out}), (width+tapsAcross-1)*in
	l.Reduced[2], l.Reduced[3], l.Reduced[4] = true, true, true
	image := loop.Access{Buffer: &loop.Buffer{DType: backends.Float32, Len: (height + tapsDown - 1) * row}, Strides: []int{row, in, row, in, 1, 0}}
	sum := l.Add(loop.Apply(backends.Contract, backends.Float32, l.Load(image), l.Load(loop.Dense(backends.Float32, l.Shape, []int{2, 3, 4, 5}))))
	l.Sinks = []loop.Sink{{Value: sum, Access: l.Use(loop.Dense(backends.Float32, l.Shape, []int{0, 1, 5})), Late: true}}
	return l
}

func eachKernel(l *loop.Loop, f func(isa vec.ISA, k kernel.Spec)) {
	for _, isa := range []vec.ISA{vec.AVX2, vec.AVX512, vec.NEON} {
		for _, stage := range tiling.New(isa).Stages(l) {
			for _, tile := range stage.Tiles {
				for _, k := range tile.Kernels {
					f(isa, k)
				}
			}
		}
	}
}

func TestPartialSumsDoNotOutgrowAConvolution(t *testing.T) {
	const length, channels = 100_000, 128
	eachKernel(convolution(1, length, 1, 400, channels, channels), func(isa vec.ISA, k kernel.Spec) {
		for _, b := range k.Stored(nil) {
			require.LessOrEqual(t, b.Len, 2*length*channels, "on %v", isa)
		}
	})
}

func TestNoCallOfAWideConvolutionIsLong(t *testing.T) {
	eachKernel(convolution(112, 112, 3, 3, 256, 256), func(isa vec.ISA, k kernel.Spec) {
		require.LessOrEqual(t, k.Len()/k.Tasks()*4/isa.VectorBytes(), 1<<19, "on %v", isa)
	})
}
