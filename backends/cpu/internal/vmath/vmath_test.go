package vmath_test

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/cpu/internal/vmath"
)

const (
	maxULPs   = 4
	blockSize = 1024 // elements per kernel call
)

type float interface{ float32 | float64 }

// A function takes two arguments here even if it ignores the second.
type function struct {
	name           string
	record         func(b *vec.Builder, x, y vec.Vec) vec.Vec
	plain, precise func(x, y float64) float64 // the oracles for float32 and float64
	isBinary       bool
	isOdd          bool
	isBounded      bool // by 1 in magnitude
}

func unary(f function, record func(*vec.Builder, vec.Vec) vec.Vec, plain, precise func(float64) float64) function {
	f.record = func(b *vec.Builder, x, _ vec.Vec) vec.Vec { return record(b, x) }
	f.plain = func(x, _ float64) float64 { return plain(x) }
	f.precise = func(x, _ float64) float64 { return precise(x) }
	return f
}

var functions = []function{
	unary(function{name: "Exp"}, vmath.Exp, math.Exp, preciseExp),
	unary(function{name: "Expm1"}, vmath.Expm1, math.Expm1, preciseExpm1),
	unary(function{name: "Log"}, vmath.Log, math.Log, preciseLog),
	unary(function{name: "Log1p"}, vmath.Log1p, math.Log1p, math.Log1p),
	unary(function{name: "Tanh", isOdd: true, isBounded: true}, vmath.Tanh, math.Tanh, math.Tanh),
	unary(function{name: "Erf", isOdd: true, isBounded: true}, vmath.Erf, math.Erf, math.Erf),
	unary(function{name: "Sin", isOdd: true, isBounded: true}, vmath.Sin, math.Sin, preciseSin),
	unary(function{name: "Cos", isBounded: true}, vmath.Cos, math.Cos, preciseCos),
	{name: "Atan2", record: vmath.Atan2, plain: signedAtan2, precise: signedAtan2, isBinary: true, isOdd: true},
	{name: "Pow", record: vmath.Pow, plain: math.Pow, precise: precisePow, isBinary: true},
	{name: "Rem", record: vmath.Rem, plain: math.Mod, precise: math.Mod, isBinary: true, isOdd: true},
}

func TestAccuracy(t *testing.T) {
	forEachFunction(t, func(t *testing.T, f function) {
		t.Run("float32", func(t *testing.T) { checkSamples[float32](t, f, f.plain, 1<<17) })
		t.Run("float64", func(t *testing.T) { checkSamples[float64](t, f, f.precise, 1<<14) })
	})
}

func checkSamples[F float](t *testing.T, f function, oracle func(x, y float64) float64, n int) {
	c := newChecker[F](t, f, oracle)
	c.check(edgeCases[F]())
	c.check(samples[F](n))
	c.report()
}

func TestFloat32Range(t *testing.T) {
	stride := uint64(2039)
	if os.Getenv("TAPIR_EXHAUSTIVE") == "1" {
		stride = 1
	}
	forEachFunction(t, func(t *testing.T, f function) {
		c := newChecker[float32](t, f, f.plain)
		var xs, ys [blockSize]float32
		for bits := uint64(0); bits <= math.MaxUint32; {
			for i := range xs {
				xs[i] = math.Float32frombits(uint32(bits))
				ys[i] = float32(bits%1021)/256 - 2
				bits += stride
			}
			c.check(xs[:], ys[:])
		}
		c.report()
	})
}

func TestExactValues(t *testing.T) {
	// Each row is x, y and the result.
	cases := map[string][][3]float64{
		"Exp":  {{0, 0, 1}, {-1000, 0, 0}},
		"Log":  {{1, 0, 0}},
		"Tanh": {{20, 0, 1}, {math.Inf(-1), 0, -1}, {1e30, 0, 1}},
		"Erf":  {{6, 0, 1}, {math.Inf(-1), 0, -1}},
		"Cos":  {{0, 0, 1}},
		"Pow":  {{-1, 3, -1}, {-1, 1e30, 1}, {7, 0, 1}, {2, 10, 1024}, {0.25, 0.5, 0.5}},
	}
	forEachFunction(t, func(t *testing.T, f function) {
		for _, isa := range vec.Usable()[1:] {
			narrow, wide := compile[float32](t, isa, f), compile[float64](t, isa, f)
			for _, c := range cases[f.name] {
				assert.Equal(t, []float32{float32(c[2])}, narrow([]float32{float32(c[0])}, []float32{float32(c[1])}), "%v %v", isa, c)
				assert.Equal(t, c[2:], wide(c[:1], c[1:2]), "%v %v", isa, c)
			}
		}
	})
}

func TestLanesAreIndependentAndOddFunctionsAreOdd(t *testing.T) {
	forEachFunction(t, func(t *testing.T, f function) {
		for _, isa := range vec.Usable()[1:] {
			checkInvariance[float32](t, isa, f)
			checkInvariance[float64](t, isa, f)
		}
	})
}

// checkInvariance compares results among mixed neighbours with those among equal ones.
func checkInvariance[F float](t *testing.T, isa vec.ISA, f function) {
	kernel := compile[F](t, isa, f)
	xs, ys := samples[F](256)
	sign := F(1)
	if f.isOdd {
		sign = -1
	}
	for i, mixed := range kernel(xs, ys) {
		alone := sign * kernel(slices.Repeat([]F{sign * xs[i]}, 16), slices.Repeat(ys[i:i+1], 16))[0]
		require.Zero(t, ulps(alone, float64(mixed)), "%v (%v, %v)", isa, xs[i], ys[i])
	}
}

func forEachFunction(t *testing.T, test func(t *testing.T, f function)) {
	if vec.Best() == vec.None {
		t.Skip("generated code cannot run here")
	}
	for _, f := range functions {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			test(t, f)
		})
	}
}

func sizeOf[F float]() int { return int(unsafe.Sizeof(F(0))) }

// compile returns f as a function of slices.
func compile[F float](t *testing.T, isa vec.ISA, f function) func(xs, ys []F) []F {
	b := vec.NewBuilder(isa, sizeOf[F]())
	p := b.Arg(0)
	b.Loop(blockSize/b.Lanes(), func() {
		x, y := b.Load(p.At(0), b.Lanes()), b.Load(p.At(blockSize*b.LaneBytes()), b.Lanes())
		b.Store(p.At(0), b.Lanes(), f.record(b, x, y))
		b.Advance(p, isa.VectorBytes())
	})
	code, err := b.Finish()
	require.NoError(t, err)
	kernel, err := jit.Load(code)
	require.NoError(t, err)

	buffer := guard.Copy(t, make([]F, 2*blockSize))
	frame := &jit.Frame{Args: [jit.MaxArgs]uintptr{uintptr(unsafe.Pointer(&buffer[0]))}}
	return func(xs, ys []F) (results []F) {
		for start := 0; start < len(xs); start += blockSize {
			n := copy(buffer[:blockSize], xs[start:])
			copy(buffer[blockSize:], ys[start:])
			kernel.Call(frame)
			results = append(results, buffer[:n]...)
		}
		return results
	}
}

// A checker tracks a function's worst error on every instruction set.
type checker[F float] struct {
	t       *testing.T
	f       function
	oracle  func(x, y float64) float64
	kernels []func(xs, ys []F) []F
	worst   struct {
		ulps, want float64
		x, y, got  F
		isa        vec.ISA
	}
}

func newChecker[F float](t *testing.T, f function, oracle func(x, y float64) float64) *checker[F] {
	c := &checker[F]{t: t, f: f, oracle: oracle}
	for _, isa := range vec.Usable()[1:] {
		c.kernels = append(c.kernels, compile[F](t, isa, f))
	}
	return c
}

func (c *checker[F]) check(xs, ys []F) {
	wants := make([]float64, len(xs))
	for i := range wants {
		if !c.f.isBinary && i > 0 && xs[i] == xs[i-1] && xs[i] != 0 {
			wants[i] = wants[i-1]
		} else {
			wants[i] = c.oracle(float64(xs[i]), float64(ys[i]))
		}
	}
	for k, kernel := range c.kernels {
		for i, got := range kernel(xs, ys) {
			e := ulps(got, wants[i])
			if c.f.isBounded && (got > 1 || got < -1) {
				e = math.Inf(1)
			}
			if w := &c.worst; e > w.ulps {
				w.ulps, w.want, w.x, w.y, w.got, w.isa = e, wants[i], xs[i], ys[i], got, vec.Usable()[1+k]
			}
		}
	}
}

func (c *checker[F]) report() {
	w := c.worst
	c.t.Logf("at most %.2f ulp: %s(%v, %v) is %v on %v, want %v", w.ulps, c.f.name, w.x, w.y, w.got, w.isa, w.want)
	assert.LessOrEqual(c.t, w.ulps, float64(maxULPs))
}

// ulps returns the error of got in units of the last place of want. A wrong sign, a
// wrong NaN, or anything but an infinity or zero where want is one, is infinitely wrong.
func ulps[F float](got F, want float64) float64 {
	g := float64(got)
	switch {
	case math.IsNaN(g) && math.IsNaN(want):
		return 0
	case math.IsNaN(g) || math.IsNaN(want) || math.Signbit(g) != math.Signbit(want):
		return math.Inf(1)
	case g == want || math.IsInf(g, 0) && got == F(want):
		return 0
	case math.IsInf(want, 0):
		return math.Inf(1)
	}
	precision, leastExponent := 53, -1074
	if sizeOf[F]() == 4 {
		precision, leastExponent = 24, -149
	}
	_, exponent := math.Frexp(max(math.Abs(want), math.SmallestNonzeroFloat64))
	return math.Abs(g-want) / math.Ldexp(1, max(exponent-precision, leastExponent))
}

// edgeCases returns every pair of awkward values.
func edgeCases[F float]() (xs, ys []F) {
	var values []F
	for _, v := range []float64{
		0, 1, 2, 3, 0.5, 1.5, 1 - 0x1p-24, 1 + 0x1p-23, 1 - 0x1p-53, 1 + 0x1p-52, math.Inf(1), math.NaN(),
		0x1p-149, 0x3p-149, 0x1p-126, 0x1p-1074, 0x3p-1074, 0x1p-1022, math.MaxFloat32, math.MaxFloat64,
		0x1p23 + 1, 0x1p24, 0x1p52 + 1, 0x1p53, 88.72, 88.73, 103.9, 104, 709.78, 709.79, 745.1, 745.2,
		math.Pi / 2, math.Pi, 0x1p16, 0x1p30, 1e22,
		16367173 * 0x1p72, 6381956970095103 * 0x1p797, // the floats nearest to a multiple of π/2
	} {
		values = append(values, F(v), F(-v))
	}
	for _, x := range values {
		xs, ys = append(xs, slices.Repeat([]F{x}, len(values))...), append(ys, values...)
	}
	return xs, ys
}

// samples returns n seeded pairs, drawn from each range in which some function is hard.
func samples[F float](n int) (xs, ys []F) {
	random := rand.New(rand.NewPCG(1, 2))
	within := func(limit float64) float64 { return limit * (2*random.Float64() - 1) }
	maxExponent := 1075.0
	if sizeOf[F]() == 4 {
		maxExponent = 150
	}
	draws := []func() float64{
		func() float64 { return within(1) },
		func() float64 { return within(7) },
		func() float64 { return within(maxExponent * math.Ln2) },
		func() float64 { return within(math.Exp2(within(maxExponent))) },
		func() float64 { return within(math.Exp2(within(40))) },
		func() float64 { return 1 + within(math.Exp2(within(1)*within(20)-1)) },
		func() float64 { return math.Round(math.Exp2(17+within(17))) * (math.Pi / 2) },
	}
	for i := range n {
		x, y := F(draws[random.IntN(len(draws))]()), draws[random.IntN(len(draws))]()
		switch i % 4 {
		case 0: // a power anywhere in range
			y = within(maxExponent) / math.Log2(math.Abs(float64(x)))
		case 1:
			y = math.Round(y)
		}
		xs, ys = append(xs, x), append(ys, F(y))
	}
	return xs, ys
}
