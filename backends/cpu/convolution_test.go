package cpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// These sizes take Winograd's method, in each of its forms, and leave patches over at the edges.
// Plain Go never takes it, so in float64 it gives the expected values.
func TestWinogradAgreesWithTheDirectSum(t *testing.T) {
	if vec.Best() == vec.None {
		t.Skip("generated code cannot run here")
	}
	plain, err := cpu.New("none")
	require.NoError(t, err)
	for n, size := range []struct{ batch, in, out, height, width, padding int }{
		{5, 32, 16, 16, 12, 1}, {3, 19, 37, 13, 22, 1}, {1, 48, 16, 23, 89, 0}, {24, 16, 16, 27, 26, 2}, {9, 70, 83, 7, 9, 1},
		{4, 90, 100, 10, 13, 1}, {1, 24, 40, 93, 173, 1}, {1, 200, 40, 45, 48, 1},
	} {
		graph.Seed(1)
		normal := func(shape ...int) T { return ops.Cast(ops.Randn(nil, graph.Float32, shape...), graph.Float64) }
		images := func(channels, height, width int) T {
			if n%2 == 0 {
				return normal(size.batch, channels, height, width)
			}
			return ops.Permute(normal(size.batch, height, width, channels), 0, 3, 1, 2)
		}
		grow := 2*size.padding - 2
		inputs := []T{
			images(size.in, size.height, size.width), normal(size.out, size.in, 3, 3), normal(size.out),
			images(size.out, size.height+grow, size.width+grow),
		}
		run := func(device backends.Device, d graph.DType) (results []T) {
			_, err := graph.Run(func(t *graph.Tape) T {
				xs := times(len(inputs), func(i int) T { return ops.Cast(t.Watch(inputs[i]), d) })
				y := ops.Conv2D(xs[0], xs[1], ops.Padding(size.padding), ops.Bias(xs[2]))
				results = append(autodiff.VJP(y, xs[3], xs[:2]...), ops.Add(ops.ReLU(y), xs[3]))
				for _, result := range results {
					t.Keep(result)
				}
				return T{}
			}, graph.On(device))
			require.NoError(t, err)
			return results
		}
		want := run(plain, graph.Float64)
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			eachDevice(t, func(t *testing.T, device backends.Device) {
				if device == plain {
					return
				}
				for d, tolerance := range map[graph.DType]float64{graph.Float32: 1e-5, graph.Float64: 1e-13} {
					for i, got := range run(device, d) {
						worst := ops.Max(ops.Abs(ops.Sub(got, want[i]))).Item() / ops.Max(ops.Abs(want[i])).Item()
						assert.False(t, math.IsNaN(worst) || worst > tolerance, "%v result %d is off by %g of its scale", d, i, worst)
					}
				}
			})
		})
	}
}

func TestANonFiniteInputStaysInItsPatches(t *testing.T) {
	const channels, side, row, column = 32, 16, 7, 5
	graph.Seed(1)
	weight := ops.Randn(nil, graph.Float32, channels, channels, 3, 3)
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		pixels := graph.Values[float32](ops.Randn(nil, graph.Float32, 4, channels, side, side))
		pixels[row*side+column] = float32(bad)
		eachDevice(t, func(t *testing.T, device backends.Device) {
			y, err := graph.Run(func(t *graph.Tape) T {
				return ops.Conv2D(t.Watch(graph.New(pixels, 4, channels, side, side)), weight, ops.Padding(1))
			}, graph.On(device))
			require.NoError(t, err)
			for i, v := range graph.Values[float32](y) {
				first, down, across := i < channels*side*side, i/side%side, i%side
				near := func(patch int) bool {
					return first && (row-1)/patch <= down/patch && down/patch <= (row+1)/patch &&
						(column-1)/patch <= across/patch && across/patch <= (column+1)/patch
				}
				if finite := math.Abs(float64(v)) <= math.MaxFloat32; finite && near(1) || !finite && !near(4) {
					require.Failf(t, "wrong spread", "element %d is %v", i, v)
				}
			}
		})
	}
}
