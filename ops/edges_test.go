package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

// TestEdgesByValue spells out PyTorch's results where frameworks often go wrong.
func TestEdgesByValue(t *testing.T) {
	type T = graph.Tensor
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	v := func(values ...float32) T { return graph.New(values) }
	n := func(values ...int) T { return graph.New(values) }
	r, all := ops.Reshape, func(xs ...T) []T { return xs }
	one := func(f func(x T) T) func([]T) T { return func(x []T) T { return f(x[0]) } }
	two := func(f func(a, b T) T) func([]T) T { return func(x []T) T { return f(x[0], x[1]) } }
	line := func(values ...float32) T { return r(v(values...), 1, 1, -1) }
	primes, logits := r(v(2, 3, 5, 7, 11, 13), 2, 3), r(v(1, 2, 3, 0, 0, 1), 3, 2)
	masked, saturated, extremes := r(v(1000, -inf, 999), 1, 3), v(-200, 200), v(2, nan, 7, nan)
	dividends, divisors := n(-9, 9, -9), n(4, -4, -4)
	average := func(options ...ops.Option) func([]T) T {
		return one(func(x T) T {
			return ops.AvgPool(x, 3, append(options, ops.Stride(2), ops.Padding(1), ops.CeilMode())...)
		})
	}
	resize := func(mode ops.Interpolation) func([]T) T {
		return one(func(x T) T { return ops.UpsampleBy(x, mode, 1.5) })
	}
	whole := func(f func(T, ...int) T) func([]T) T { return one(func(x T) T { return f(x) }) }
	var ones T

	// Each row has a function, its operands, the gradient of its result, and then the result and the operands' gradients.
	for name, c := range map[string]struct {
		f    func(x []T) T
		x    []T
		dy   T
		want []T
	}{
		"broadcast": {two(ops.Add), all(r(v(1, 2, 3), 3, 1), v(10)), r(v(1, 2, 4), 3, 1),
			all(r(v(11, 12, 13), 3, 1), r(v(1, 2, 4), 3, 1), v(7))},
		"mean of one axis": {one(func(x T) T { return ops.Mean(x, 3) }), all(r(v(0, 1, 2, 3), 1, 2, 1, 2)), ones,
			all(r(v(0.5, 2.5), 1, 2, 1), r(v(0.5, 0.5, 0.5, 0.5), 1, 2, 1, 2))},
		"thin piece": {func(x []T) T { return ops.Concat(1, x...) }, all(r(v(1, 2, 3, 4), 2, 2, 1), r(v(5, 6), 2, 1, 1)),
			r(v(1, 2, 3, 4, 5, 6), 2, 3, 1), all(r(v(1, 2, 5, 3, 4, 6), 2, 3, 1), r(v(1, 2, 4, 5), 2, 2, 1), r(v(3, 6), 2, 1, 1))},
		"empty product": {two(ops.Mul), all(v(), v(3)), ones, all(v(), v(), v(0))},
		"empty piece":   {func(x []T) T { return ops.Concat(1, x...) }, all(primes, r(v(), 2, 0)), ones, all(primes)},
		"number times":  {one(func(x T) T { return ops.Mul(5, x) }), all(line(4)), ones, all(line(20), line(5))},
		"number minus":  {one(func(x T) T { return ops.Sub(1, x) }), all(line(4)), ones, all(line(-3), line(-1))},
		"number over":   {one(func(x T) T { return ops.Div(2, x) }), all(line(4)), ones, all(line(0.5), line(-0.125))},
		"uneven step": {one(func(x T) T { return ops.SliceStep(x, 0, 1, 8, 3) }), all(v(10, 11, 12, 13, 14, 15, 16, 17)), v(1, 2, 3),
			all(v(11, 14, 17), v(0, 1, 0, 0, 2, 0, 0, 3))},
		"columns": {one(func(x T) T { return r(ops.Mul(ops.Select(x, 1, 0), ops.Select(x, 1, 2)), 2, 1) }), all(primes), ones,
			all(r(v(10, 91), 2, 1), r(v(5, 0, 2, 13, 0, 7), 2, 3))},
		"transposed": {one(func(x T) T { return r(ops.Transpose(x, 0, 1), 6) }), all(primes), v(1, 2, 3, 4, 5, 6),
			all(v(2, 7, 3, 11, 5, 13), r(v(1, 3, 5, 2, 4, 6), 2, 3))},
		"max of NaN":      {whole(ops.Max), all(extremes), ones, all(r(v(nan)))},
		"argmin of NaN":   {whole(ops.ArgMin), all(extremes), ones, all(r(n(1)))},
		"argmax of a tie": {whole(ops.ArgMax), all(v(2, 7, 7)), ones, all(r(n(1)))},
		"norm at zero":    {one(func(x T) T { return ops.Norm(x, 2) }), all(v(0, 0)), ones, all(r(v(0)), v(0, 0))},
		"abs at zero":     {one(ops.Abs), all(v(0, 0)), ones, all(v(0, 0), v(0, 0))},
		"sqrt at zero":    {one(ops.Sqrt), all(v(0, 0)), ones, all(v(0, 0), v(inf, inf))},
		"zeroth power": {one(func(x T) T { return ops.Pow(x, 0) }), all(v(0, 1e-44, inf, nan)), ones,
			all(v(1, 1, 1, 1), v(0, 0, 0, 0))},
		"zero times a product that overflows": {whole(ops.Prod), all(v(0, 1e30, 1e30, 1e30)), ones,
			all(T{}, v(inf, 0, 0, 0))},
		"zero times infinity":     {whole(ops.Prod), all(v(0, inf)), ones, all(r(v(nan)), v(inf, 0))},
		"product that underflows": {whole(ops.Prod), all(v(1e-30, 1e-30)), ones, all(r(v(0)), v(0, 0))},
		"sigmoid":                 {one(ops.Sigmoid), all(saturated), ones, all(v(0, 1), v(0, 0))},
		"tanh":                    {one(ops.Tanh), all(saturated), ones, all(v(-1, 1), v(0, 0))},
		"softplus":                {one(ops.Softplus), all(saturated), ones, all(v(0, 200), v(0, 1))},
		"gelu":                    {one(ops.GELU), all(saturated), ones, all(v(0, 200), v(0, 1))},
		"gelu by tanh":            {one(ops.GELUTanh), all(saturated), ones, all(v(0, 200), v(0, 1))},
		"masked log-softmax": {one(func(x T) T { return ops.LogSoftmax(x, 1) }), all(masked), ones,
			all(r(v(-0.31326166, -inf, -1.3132616), 1, 3))},
		"masked logsumexp": {whole(ops.LogSumExp), all(v(-inf, -inf)), ones, all(r(v(-inf)))},
		"ignored label": {one(func(x T) T { return ops.CrossEntropy(x, n(1, -100, 0), ops.IgnoreIndex(-100)) }), all(logits), ones,
			all(r(v(0.8132616)), r(v(0.13447072, -0.1344707, 0, 0, -0.3655293, 0.3655293), 3, 2))},
		"repeated rows": {one(func(w T) T { return ops.Embedding(n(2, 0, 2), w) }), all(r(v(1, 2, 3, 4, 5, 6), 3, 2)),
			r(v(1, 2, 3, 4, 5, 6), 3, 2), all(r(v(5, 6, 1, 2, 5, 6), 3, 2), r(v(3, 4, 0, 0, 6, 8), 3, 2))},
		"repeated places": {two(func(x, s T) T { return ops.ScatterAdd(x, 0, n(1, 1, 2), s) }), all(v(0, 0, 0), v(4, 5, 6)), v(1, 2, 3),
			all(v(0, 9, 6), v(1, 2, 3), v(2, 2, 3))},
		"scalar index": {one(func(x T) T { return ops.IndexSelect(x, 0, r(n(2))) }), all(v(5, 6, 7)), ones, all(r(v(7)), v(0, 0, 1))},
		"uneven convolution": {
			two(func(x, w T) T { return ops.Conv2D(x, w, ops.Stride(1, 2), ops.Padding(0, 1), ops.Dilation(2, 1)) }),
			all(r(ops.Arange(graph.Float32, 0, 30, 1), 1, 2, 3, 5), r(ops.Arange(graph.Float32, 0, 8, 1), 1, 2, 2, 2)), ones,
			all(r(v(280, 554, 610), 1, 1, 1, 3),
				r(v(1, 0, 1, 0, 1, 0, 0, 0, 0, 0, 3, 2, 3, 2, 3, 5, 4, 5, 4, 5, 0, 0, 0, 0, 0, 7, 6, 7, 6, 7), 1, 2, 3, 5),
				r(v(4, 6, 24, 36, 34, 51, 54, 81), 1, 2, 2, 2))},
		"transposed convolution": {
			two(func(x, w T) T { return ops.ConvTranspose1D(x, w, ops.Stride(2), ops.Padding(1), ops.OutputPadding(1)) }),
			all(line(1, 2, 3), line(1, 10, 100)), line(1, 2, 3, 4, 5, 6),
			all(line(10, 102, 20, 203, 30, 300), line(210, 432, 654), line(16, 22, 28))},
		"average": {average(), all(line(3, 6, 9, 12)), ones, all(line(3, 9, 6), line(1./3, 2./3, 1./3, 5./6))},
		"average without padding": {average(ops.ExcludePadding()), all(line(3, 6, 9, 12)), ones,
			all(line(4.5, 9, 12), line(0.5, 5./6, 1./3, 4./3))},
		"linear resize":  {resize(ops.Bilinear), all(line(0, 6, 18)), ones, all(line(0, 3, 8, 16), line(1.5, 1.5, 1))},
		"aligned resize": {resize(ops.BilinearAligned), all(line(0, 6, 18)), ones, all(line(0, 4, 10, 18), line(4./3, 4./3, 4./3))},
		"nearest resize": {resize(ops.Nearest), all(line(0, 6, 18)), ones, all(line(0, 0, 6, 18))},
		"layer norm far from zero": {one(func(x T) T { return ops.LayerNorm(x, []int{4}, T{}, T{}, 1e-5) }),
			all(v(30000, 30001, 30002, 30005)), v(1, 0, 0, 0),
			all(v(-1.0690434, -0.5345217, 0, 1.6035651), v(0.24817124, -0.20999046, -0.13363043, 0.09544965))},
		"floor division":      {two(ops.FloorDiv), all(dividends, divisors), ones, all(n(-3, -3, 2))},
		"remainder":           {two(ops.Remainder), all(dividends, divisors), ones, all(n(3, -3, -1))},
		"truncating division": {two(ops.TruncDiv), all(dividends, divisors), ones, all(n(-2, -2, 2))},
		"fmod":                {two(ops.Fmod), all(dividends, divisors), ones, all(n(-1, 1, -1))},
		"cast":                {one(func(x T) T { return ops.Cast(x, graph.Int64) }), all(v(-1.7, 1.7)), ones, all(n(-1, 1))},
		"square of bools":     {one(ops.Square), all(graph.New([]bool{false, true})), ones, all(n(0, 1))},
		"sign of bools":       {one(ops.Sign), all(graph.New([]bool{false, true})), ones, all(graph.New([]bool{false, true}))},
		"half times a large number": {one(func(x T) T { return ops.Mul(x, 65536) }), all(ops.Cast(v(0, 0.5), graph.Float16)), ones,
			all(ops.Cast(v(0, 32768), graph.Float16))},
		"half over a large number": {one(func(x T) T { return ops.Div(x, 65536) }), all(ops.Cast(v(inf, 32768), graph.Float16)), ones,
			all(ops.Cast(v(inf, 0.5), graph.Float16))},
	} {
		for device, on := range optest.Devices() {
			t.Run(name+"/"+device, func(t *testing.T) {
				var got []T
				_, err := graph.Run(func(t *graph.Tape) T {
					var xs []T
					for _, x := range c.x {
						xs = append(xs, t.Watch(x))
					}
					y, dy := c.f(xs), c.dy
					if got = all(y); len(c.want) > 1 {
						if !dy.Defined() {
							dy = ops.OnesLike(y)
						}
						got = append(got, autodiff.VJP(y, dy, xs...)...)
					}
					for _, x := range got {
						t.Keep(x)
					}
					return T{}
				}, graph.On(on))
				require.NoError(t, err)
				for i, want := range c.want {
					if want.Defined() {
						assertNear(t, want, got[i])
					}
				}
			})
		}
	}
}

func assertNear(t *testing.T, want, got graph.Tensor) {
	t.Helper()
	require.Equal(t, want.DType(), got.DType())
	require.Equal(t, want.Shape(), got.Shape())
	gots := graph.Values[float64](ops.Cast(got, graph.Float64))
	for i, w := range graph.Values[float64](ops.Cast(want, graph.Float64)) {
		near := w == gots[i] || math.IsNaN(w) && math.IsNaN(gots[i]) || math.Abs(w-gots[i]) <= 1e-5
		assert.True(t, near, "element %d: want %v, got %v", i, want, got)
	}
}
