package ops_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func ExampleCast() {
	half := ops.Cast(graph.New([]float32{0.1, 70000}), graph.Float16)
	fmt.Println(half.DType(), graph.Values[float32](ops.Cast(half, graph.Float32)))
	// Output: float16 [0.099975586 +Inf]
}

// everyMagnitude samples the whole range of float32, and the places where formulas change or cancel.
func everyMagnitude() []float32 {
	xs := []float32{float32(math.Inf(1)), math.MaxFloat32, math.SmallestNonzeroFloat32, 0.49999997, 8388609}
	for bits := uint32(0); bits < math.Float32bits(math.MaxFloat32); bits += 400_009 {
		xs = append(xs, math.Float32frombits(bits))
	}
	for _, edge := range []float32{1, math.Pi / 2, 80, 89.4, 1 << 28} {
		for i := range uint32(41) {
			xs = append(xs, math.Float32frombits(math.Float32bits(edge)+i-20))
		}
	}
	for _, x := range xs {
		xs = append(xs, -x)
	}
	return xs
}

func TestComposedFunctionsAreAccurate(t *testing.T) {
	xs := everyMagnitude()
	for name, c := range map[string]struct {
		op    func(graph.Tensor) graph.Tensor
		exact func(float64) float64
		ulps  int
	}{
		"Tan": {ops.Tan, math.Tan, 4}, "Sinh": {ops.Sinh, math.Sinh, 4}, "Cosh": {ops.Cosh, math.Cosh, 4},
		"Asin": {ops.Asin, math.Asin, 4}, "Acos": {ops.Acos, math.Acos, 4}, "Atan": {ops.Atan, math.Atan, 4},
		"Asinh": {ops.Asinh, math.Asinh, 4}, "Acosh": {ops.Acosh, math.Acosh, 4}, "Atanh": {ops.Atanh, math.Atanh, 4},
		"Trunc": {ops.Trunc, math.Trunc, 0}, "Round": {ops.Round, math.RoundToEven, 0}, "RoundAway": {ops.RoundAway, math.Round, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for i, got := range graph.Values[float32](c.op(graph.New(xs))) {
				want := float32(c.exact(float64(xs[i])))
				a, b := math.Float32bits(want), math.Float32bits(got)
				near := max(a, b)-min(a, b) <= uint32(c.ulps) || math.IsNaN(float64(want)) && math.IsNaN(float64(got))
				require.True(t, near, "at %v: want %v, got %v", xs[i], want, got)
			}
		})
	}
}

func TestActivationsHaveFiniteSlopesEverywhere(t *testing.T) {
	x := graph.New([]float32{-math.MaxFloat32, -1e20, -1e4, -100, 100, 1e4, 1e20, math.MaxFloat32})
	for name, f := range map[string]func(graph.Tensor) graph.Tensor{
		"GELU": ops.GELU, "GELUTanh": ops.GELUTanh, "SiLU": ops.SiLU, "Mish": ops.Mish, "Softplus": ops.Softplus,
		"HardSwish": ops.HardSwish, "ELU": func(x graph.Tensor) graph.Tensor { return ops.ELU(x, 1) },
	} {
		slopes, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			x := t.Watch(x)
			first := autodiff.Grad(ops.Sum(f(x)), x)[0]
			return ops.Concat(0, first, autodiff.Grad(ops.Sum(first), x)[0])
		})
		require.NoError(t, err)
		want := []float32{0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0}
		assert.InDeltaSlice(t, want, graph.Values[float32](slopes), 1e-6, name)
	}
}

func TestLongRunningSumsDoNotStall(t *testing.T) {
	sums := ops.CumSum(ops.Ones(graph.Float16, 4096), 0) // 2048 + 1 is 2048 in float16
	assert.Equal(t, 4096.0, sums.At(4095))
}
