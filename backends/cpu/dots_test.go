package cpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Depthwise convolutions, and those to a few channels, are blocks of dot products in generated code. Plain Go
// takes them term by term. The numbers are small and whole, so every order of adding gives the same bits.
func TestNarrowConvolutionsAgreeWithPlainSums(t *testing.T) {
	plain, err := cpu.New("none")
	require.NoError(t, err)
	eachDevice(t, func(t *testing.T, device backends.Device) {
		if device == plain {
			return
		}
		rapid.Check(t, func(r *rapid.T) {
			draw := func(name string, values ...int) int { return rapid.SampledFrom(values).Draw(r, name) }
			in, side, out, groups := draw("in", 3, 12, 16, 21, 40, 270), draw("window", 1, 2, 4, 5, 7), draw("out", 0, 0, 0, 1, 3, 6), 1
			if out == 0 {
				out, groups = in, in
			}
			options := []ops.Option{ops.Groups(groups), ops.Stride(draw("stride", 1, 1, 2)), ops.Dilation(draw("dilation", 1, 1, 2)), ops.Padding(side)}
			d := rapid.SampledFrom([]graph.DType{graph.Float32, graph.Float64}).Draw(r, "type")
			whole := func(shape ...int) T {
				if rapid.Bool().Draw(r, "channels last") {
					return ops.Permute(ops.Cast(ops.RandInt(nil, -3, 4, shape[0], shape[2], shape[3], shape[1]), d), 0, 3, 1, 2)
				}
				return ops.Cast(ops.RandInt(nil, -3, 4, shape...), d)
			}
			graph.Seed(1)
			x := whole(draw("batch", 1, 2), in, draw("height", 1, 6, 11), min(draw("width", 3, 17, 70), 1500/in))
			weight := whole(out, in/groups, side, side)
			dy := whole(ops.Conv2D(x, weight, options...).Shape()...)
			run := func(device backends.Device) (results []T) {
				_, err := graph.Run(func(t *graph.Tape) T {
					x, weight := t.Watch(x), t.Watch(weight)
					y := ops.Conv2D(x, weight, options...)
					results = append(autodiff.VJP(y, dy, x, weight), ops.Add(ops.ReLU(y), dy))
					for _, result := range results {
						t.Keep(result)
					}
					return T{}
				}, graph.On(device))
				require.NoError(r, err)
				return results
			}
			want := run(plain)
			for i, got := range run(device) {
				require.Zero(r, ops.Max(ops.Abs(ops.Sub(got, want[i]))).Item(), "result %d", i)
			}
		})
	})
}

// Only a product's terms may be fused with their sum. Those that a program multiplies itself are rounded first.
func TestASumOfOwnProductsIsNotFused(t *testing.T) {
	signs := ops.Tile(graph.New([]float32{1.1, -1.1}, 1, 1, 2, 1), 8, 1, 32, 32)
	eachDevice(t, func(t *testing.T, device backends.Device) {
		y, err := graph.Run(func(t *graph.Tape) T {
			return ops.Sum(ops.Mul(t.Watch(signs), ops.Full(graph.Float32, 1.1, 1, 8, 64, 32).Contiguous()), 2)
		}, graph.On(device))
		require.NoError(t, err)
		require.Zero(t, ops.Max(ops.Abs(y)).Item())
	})
}
