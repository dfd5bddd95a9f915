package vec

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
)

func tabulate[T any](n int, f func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = f(i)
	}
	return s
}

func counting[T float | integer](n int) []T { return tabulate(n, func(i int) T { return T(i + 1) }) }

func padded[T any](s []T, n int) []T { return slices.Concat(s, make([]T, n-len(s))) }

// transform runs a kernel from in to n outputs. Both end at a guard page.
func transform[Out, In any](t *testing.T, m machine, in []In, n int, record func(b *Builder, in, out Addr)) []Out {
	b := m.builder()
	record(b, b.Arg(0).At(0), b.Arg(1).At(0))
	out := guard.Copy(t, make([]Out, n))
	load(t, b)(address(guard.Copy(t, in)), address(out))
	return out
}

// evaluate returns all the lanes of a vector computed from in.
func evaluate[Out, In any](t *testing.T, m machine, in []In, record func(b *Builder, in Addr) Vec) []Out {
	return transform[Out](t, m, in, m.lanes(), func(b *Builder, in, out Addr) { b.Store(out, m.lanes(), record(b, in)) })
}

// evaluateMask returns all the lanes of a mask computed from in.
func evaluateMask[In any](t *testing.T, m machine, in []In, record func(b *Builder, in Addr) Mask) []bool {
	return transform[bool](t, m, in, m.lanes(), func(b *Builder, in, out Addr) { b.StoreMask(out, m.lanes(), record(b, in)) })
}

func TestEveryTailLength(t *testing.T) { forEachType(t, testTails[int32], testTails[int64]) }

func testTails[I integer](t *testing.T, m machine) {
	lanes := m.lanes()
	for n := 1; n <= lanes; n++ {
		numbers := counting[I](n)
		assert.Equal(t, padded(numbers, lanes), evaluate[I](t, m, numbers, func(b *Builder, in Addr) Vec { return b.Load(in, n) }))
		assert.Equal(t, numbers, transform[I](t, m, counting[I](lanes), n, func(b *Builder, in, out Addr) {
			b.Store(out, n, b.Load(in, lanes))
		}))
		assert.Equal(t, padded(tabulate(n, func(i int) I { return I(255 - i) }), lanes),
			evaluate[I](t, m, tabulate(n, func(i int) byte { return byte(255 - i) }), func(b *Builder, in Addr) Vec { return b.LoadUint8(in, n) }))
		for period := 1; period <= 3; period++ {
			bools := tabulate(lanes, func(i int) bool { return (n-1-i)%period == 0 })
			assert.Equal(t, padded(bools[:n], lanes), evaluateMask(t, m, bools[:n], func(b *Builder, in Addr) Mask { return b.LoadMask(in, n) }))
			assert.Equal(t, bools[:n], transform[bool](t, m, bools, n, func(b *Builder, in, out Addr) {
				b.StoreMask(out, n, b.LoadMask(in, lanes))
			}))
		}
		if m.laneBytes == 8 {
			assert.Equal(t, padded(counting[float64](n), lanes), evaluate[float64](t, m, counting[float32](n), func(b *Builder, in Addr) Vec {
				return b.LoadFloat32(in, n)
			}))
			assert.Equal(t, counting[float32](n), transform[float32](t, m, counting[float64](lanes), n, func(b *Builder, in, out Addr) {
				b.StoreFloat32(out, n, b.Load(in, lanes))
			}))
			wide, narrow := tabulate(lanes, func(i int) int64 { return int64(i - 2) }), tabulate(n, func(i int) int32 { return int32(i - 2) })
			assert.Equal(t, padded(wide[:n], lanes), evaluate[int64](t, m, narrow, func(b *Builder, in Addr) Vec { return b.LoadInt32(in, n) }))
			assert.Equal(t, narrow, transform[int32](t, m, wide, n, func(b *Builder, in, out Addr) { b.StoreInt32(out, n, b.Load(in, lanes)) }))
		}
	}
}

func TestGatherAndScatter(t *testing.T) {
	forEachType(t, testGatherAndScatter[int32], testGatherAndScatter[int64])
}

func testGatherAndScatter[I integer](t *testing.T, m machine) {
	for n := 1; n <= m.lanes(); n++ {
		for _, stride := range []int{0, 1, 3, -1, -70} {
			data, first := counting[I]((n-1)*max(stride, -stride)+1), max(0, -stride*(n-1))
			want := tabulate(n, func(i int) I { return data[first+i*stride] })
			assert.Equal(t, padded(want, m.lanes()), evaluate[I](t, m, data, func(b *Builder, in Addr) Vec {
				return b.Gather(in.plus(first*m.laneBytes), stride*m.laneBytes, n)
			}), "%d lanes, stride %d", n, stride)

			scattered := make([]I, len(data))
			for i := range n {
				scattered[first+i*stride] = I(i + 1)
			}
			assert.Equal(t, scattered, transform[I](t, m, counting[I](m.lanes()), len(data), func(b *Builder, in, out Addr) {
				b.Scatter(out.plus(first*m.laneBytes), stride*m.laneBytes, n, b.Load(in, m.lanes()))
			}), "%d lanes, stride %d", n, stride)
		}
	}
}

var notOnAStack [2]int64

func TestDistantAddresses(t *testing.T) {
	forEachMachine(t, runnable, func(t *testing.T, m machine) {
		for _, far := range []int64{127, 128, -129, 260, -272, 64 * 128, 1<<16 + 16, 1<<24 + 4, math.MaxInt32 - 2, math.MinInt32, 1 << 31, -1 << 31 * 3, 1 << 62} {
			size := min(24, m.isa.VectorBytes()-m.laneBytes) // a tail
			assert.Equal(t, counting[int32](size/4), transform[int32](t, m, counting[int32](size/4), size/4, func(b *Builder, in, out Addr) {
				b.Advance(in.Ptr, -int(far))
				b.Advance(out.Ptr, int(far))
				b.Prefetch(in)
				b.Store(out.plus(-int(far)), size/m.laneBytes, b.Load(in.plus(int(far)), size/m.laneBytes))
			}), "offset %d", far)
		}

		// Static data and mapped pages lie far apart.
		mapped := guard.Copy(t, []int64{-1})
		notOnAStack = [2]int64{-1}
		b := m.builder()
		v := b.Gather(b.Arg(0).At(0), int(address(mapped)-address(notOnAStack[:])), 2)
		b.Store(b.Arg(1).At(0), 2, v)
		out := guard.Bytes(t, 2*m.laneBytes)
		load(t, b)(address(notOnAStack[:]), address(out))
		assert.Equal(t, slices.Repeat([]byte{0xFF}, len(out)), out)
	})
}

func TestLaneOperations(t *testing.T) { forEachType(t, testLanes[int32], testLanes[int64]) }

func testLanes[I integer](t *testing.T, m machine) {
	lanes := m.lanes()
	assert.Equal(t, slices.Repeat([]I{7}, lanes), evaluate[I](t, m, []I{7}, (*Builder).Splat))
	for _, truth := range []bool{false, true} {
		assert.Equal(t, slices.Repeat([]bool{truth}, lanes), evaluateMask(t, m, []bool{truth}, (*Builder).SplatMask))
	}
	assert.Equal(t, counting[I](lanes), evaluate[I](t, m, []I{1}, func(b *Builder, in Addr) Vec {
		return b.AddInt(b.LaneIndex(), b.Splat(in))
	}))
	for n := range lanes + 1 {
		assert.Equal(t, tabulate(lanes, func(i int) bool { return i < n }),
			evaluateMask(t, m, []I{0}, func(b *Builder, _ Addr) Mask { return b.FirstLanes(n) }))
	}

	shuffled := transform[I](t, m, counting[I](2*lanes), 2*lanes, func(b *Builder, in, out Addr) {
		lo, hi := b.Interleave(b.Load(in, lanes), b.Load(in.plus(m.isa.VectorBytes()), lanes))
		b.Store(out, lanes, lo)
		b.Store(out.plus(m.isa.VectorBytes()), lanes, hi)
	})
	assert.Equal(t, tabulate(2*lanes, func(i int) I { return I(1 + i/2 + i%2*lanes) }), shuffled)

	powers := tabulate(lanes, func(i int) I { return 1 << i })
	assert.Equal(t, I(1)<<lanes-1, evaluate[I](t, m, powers, func(b *Builder, in Addr) Vec {
		return b.Fold(b.Load(in, lanes), b.AddInt)
	})[0])
}

func TestIfAnySeesEachLane(t *testing.T) {
	forEachMachine(t, runnable, func(t *testing.T, m machine) {
		for set := -1; set < m.lanes(); set++ {
			flags := transform[byte](t, m, tabulate(m.lanes(), func(i int) bool { return i == set }), 2, func(b *Builder, in, out Addr) {
				b.IfAny(b.LoadMask(in, m.lanes()), func() { b.SetByte(out) })
				b.IfAny(b.NotMask(b.SplatMask(out)), func() { b.SetByte(out.plus(1)) })
			})
			require.Equal(t, map[bool][]byte{true: {1, 0}, false: {0, 1}}[set >= 0], flags)
		}
	})
}

func TestMisusePanics(t *testing.T) {
	b := NewBuilder(AVX2, 4)
	a := b.Arg(0).At(0)
	for message, misuse := range map[string]func(){
		"vec: no builder for instruction set none with 4-byte lanes": func() { NewBuilder(None, 4) },
		"vec: no builder for instruction set avx2 with 2-byte lanes": func() { NewBuilder(AVX2, 2) },
		"vec: argument 32 is outside 0..31":                          func() { b.Arg(32) },
		"vec: lane count 0 is outside 1..8":                          func() { b.Load(a, 0) },
		"vec: lane count 9 is outside 0..8":                          func() { b.FirstLanes(9) },
		"vec: lane size 4 is outside 8..8":                           func() { b.LoadFloat32(a, 1) },
		"vec: only a Vec made by Var can be changed":                 func() { b.Set(b.Splat(a), b.Const(1)) },
	} {
		assert.PanicsWithValue(t, message, misuse)
	}
}
