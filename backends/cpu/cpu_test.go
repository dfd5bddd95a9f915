package cpu_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

type T = graph.Tensor

// devices yields a device for each instruction set that the processor has.
func devices(yield func(isa string, d backends.Device) bool) {
	for _, isa := range []string{"none", "avx2", "avx512", "neon"} {
		if d, err := cpu.New(isa); err == nil && !yield(isa, d) {
			return
		}
	}
}

func eachDevice(t *testing.T, f func(t *testing.T, d backends.Device)) {
	for isa, d := range devices {
		t.Run(isa, func(t *testing.T) { f(t, d) })
	}
}

// A source makes inputs. They are small integers, so that sums are exact in any order.
type source struct {
	tape   *graph.Tape
	random *rand.Rand
}

func draw[E float32 | int64](s source, low, high int, shape []int) T {
	data := make([]E, backends.Type{Shape: shape}.Len())
	for i := range data {
		data[i] = E(low + s.random.IntN(high-low))
	}
	return graph.Wrap(data, shape...)
}

func (s source) floats(shape ...int) T { return s.tape.Watch(draw[float32](s, -2, 3, shape)) }

func (s source) indices(n int, shape ...int) T { return draw[int64](s, 0, n, shape) }

func (s source) withGrads(y T, xs ...T) []T {
	return append(autodiff.VJP(y, s.floats(y.Shape()...), xs...), y)
}

func times(n int, f func(i int) T) (xs []T) {
	for i := range n {
		xs = append(xs, f(i))
	}
	return xs
}

func product(rows, depth, columns int) func(source) []T {
	return func(s source) []T {
		x, w, b := s.floats(rows, depth), s.floats(columns, depth), s.floats(columns)
		return s.withGrads(ops.ReLU(ops.Linear(x, w, b)), x, w, b)
	}
}

var programs = map[string]func(s source) []T{
	"square product":   product(67, 70, 83),
	"deep product":     product(3, 9001, 17),
	"tall product":     product(9001, 5, 7),
	"few columns over": product(530, 133, 34),
	"reductions": func(s source) []T {
		x := s.floats(37, 3, 1201)
		return []T{ops.Sum(x), ops.Sum(x, 0), ops.Sum(x, 0, 1), ops.Max(x, 0, 2), ops.Sum(ops.Reshape(x, -1, 3), 0), ops.ArgMax(x, 2)}
	},
	"short rows": func(s source) (ys []T) {
		for _, width := range []int{2, 11, 33} {
			x, one := ops.Cast(s.floats(3, 37, width), graph.Float64), ops.Cast(ops.Add(ops.Abs(s.floats(1)), 1), graph.Float64)
			for _, other := range []T{one, s.tape.Watch(graph.Scalar(float32(3))), s.floats(37), ops.Transpose(s.floats(37, 3), 0, 1)} {
				x := ops.Cast(s.floats(3, 37, width), graph.Float64)
				ys = append(ys, ops.Mul(ops.Sum(x, 2), ops.Cast(other, graph.Float64)))
			}
			ys = append(ys, ops.Max(x, 2), ops.ArgMin(x, 2), ops.Any(ops.Greater(x, 1), 2), ops.Less(ops.Sum(x, 2), 0))
		}
		return ys
	},
	"logic": func(s source) (ys []T) {
		for _, width := range []int{15, 64, 203} {
			bools := func() T { return s.tape.Watch(ops.Cast(s.indices(2, 5, width+1), graph.Bool)) }
			a, b, c := ops.Slice(bools(), 1, 1, width+1), ops.Slice(bools(), 1, 0, width), bools()
			ys = append(ys, ops.Not(c), ops.Or(ops.And(a, b), ops.Xor(ops.Flip(a, 0), b)), ops.Equal(c, bools()))
		}
		return ys
	},
	"wide weight gradient": func(s source) []T {
		return []T{ops.MatMul(ops.Transpose(s.floats(515, 512), 0, 1), s.floats(515, 128))}
	},
	"long weight gradients": func(s source) (ys []T) {
		for _, shape := range [][3]int{{1031, 37, 45}, {700, 150, 21}, {65, 400, 70}} {
			a, b := s.floats(shape[0], shape[1]), s.floats(shape[0], shape[2])
			for _, d := range []graph.DType{graph.Float32, graph.Float64} {
				ys = append(ys, ops.MatMul(ops.Transpose(ops.Cast(a, d), 0, 1), ops.Cast(b, d)))
			}
		}
		x, w := s.floats(3, 5, 21, 27), s.floats(19, 5, 5, 5)
		return append(ys, s.withGrads(ops.Conv2D(x, w, ops.Stride(2)), x, w)...)
	},
	"few rows across many pages": product(3, 1100, 1030),
	"a weight that many products read": func(s source) []T {
		w := s.floats(130, 128)
		return times(24, func(int) T { return ops.MatMul(s.floats(20, 130), w) })
	},
	"short rows of many operands": func(s source) []T {
		like := func() T { return s.floats(41, 47, 9) }
		x := ops.Add(ops.Permute(s.floats(9, 47, 41), 2, 1, 0), like())
		return []T{ops.Sub(ops.Mul(x, like()), like())}
	},
	"pixels": func(s source) []T {
		x := s.tape.Watch(ops.Cast(s.indices(256, 5, 67, 3), graph.Uint8))
		planes, first := ops.Permute(x, 2, 0, 1), ops.Slice(x, 2, 0, 1)
		return []T{ops.Sub(ops.Cast(x, graph.Float32), 0.5), ops.Cast(planes, graph.Float64), ops.Sum(x, 0), planes, ops.Add(first, s.floats(40))}
	},
	"many sums of one input": func(s source) []T {
		x := s.floats(40001)
		return times(40, func(i int) T { return ops.Sum(ops.Add(x, i)) })
	},
	"many running sums": func(s source) []T {
		x := s.floats(40001)
		y := x
		return times(40, func(int) T { y = ops.Neg(y); return ops.Sum(y) })
	},
	"transposes": func(s source) []T {
		x, y := ops.Transpose(s.floats(301, 203), 0, 1), s.floats(203, 301)
		return []T{ops.Add(x, y), ops.Sum(ops.Mul(x, y), 1), ops.Less(x, y), ops.Cast(x, graph.Float64), ops.Flip(x, 0, 1)}
	},
	"indexing": func(s source) (ys []T) {
		x := s.floats(150, 210)
		for axis, n := range x.Shape() {
			index, rows := s.indices(n, 150, 210), ops.IndexSelect(x, axis, s.indices(n, 333))
			ys = append(ys, ops.Gather(x, axis, index), ops.Scatter(x, axis, index, ops.Neg(x)), ops.ScatterAdd(x, axis, index, x))
			ys = append(ys, s.withGrads(rows, x)...)
		}
		return ys
	},
	"rows of every type and width": func(s source) (ys []T) {
		for _, shape := range [][2]int{{1200, 64}, {700, 37}, {9, 1100}, {3, 8200}} {
			for _, d := range []graph.DType{graph.Float32, graph.Float64, graph.Int32, graph.Float16, graph.Bool} {
				x, src, rows := ops.Cast(s.floats(40, shape[1]), d), ops.Cast(s.floats(shape[:]...), d), s.indices(40, shape[0])
				places := ops.Expand(ops.Unsqueeze(rows, 1), shape[:]...)
				ys = append(ys, ops.IndexSelect(ops.Flip(x, 0), 0, rows), ops.Scatter(x, 0, places, src), ops.IndexAdd(x, 0, rows, ops.Flip(src, 0)))
			}
		}
		return ys
	},
	"indexing with strides": func(s source) []T {
		x, index := s.floats(30, 600), ops.Transpose(s.indices(30, 600, 40), 0, 1)
		src := ops.Expand(s.floats(40, 1), 40, 600)
		return append(s.withGrads(ops.Scatter(x, 0, index, src), x, src), ops.Gather(x, 0, index), ops.ScatterAdd(x, 0, index, ops.Flip(s.floats(40, 600), 1)))
	},
	"long depthwise sums": func(s source) (ys []T) {
		for _, x := range []T{s.floats(3, 20, 30, 110), ops.Permute(s.floats(3, 23, 41, 20), 0, 3, 1, 2)} {
			w := s.floats(20, 1, 2, 3)
			ys = append(ys, s.withGrads(ops.Conv2D(x, w, ops.Groups(20)), x, w)...)
		}
		return ys
	},
	"scans and sorts": func(s source) []T {
		x := ops.Mul(s.floats(70, 601), ops.Cast(s.indices(1000, 70, 601), graph.Float32))
		return []T{ops.CumSum(x, 0), ops.CumSum(x, 1), ops.ArgSort(x, 0, ops.Ascending), ops.ArgSort(ops.Reshape(x, -1), 0, ops.Descending)}
	},
	"scans of every type and layout": func(s source) (ys []T) {
		for _, d := range []graph.DType{graph.Float32, graph.Float64, graph.Int64} {
			signs := ops.Cast(ops.Sub(ops.Mul(s.tape.Watch(s.indices(2, 2, 67, 291)), 2), 1), d)
			for _, x := range []T{signs, ops.Flip(signs, 1), ops.Flip(signs, 2), ops.Transpose(signs, 1, 2)} {
				ys = append(ys, ops.CumSum(x, 1), ops.CumProd(x, 1), ops.CumProd(ops.Select(x, 0, 1), 1))
			}
		}
		return ys
	},
	"the best few": func(s source) (ys []T) {
		x := ops.Div(ops.Cast(s.indices(40, 9, 301), graph.Float32), ops.Where(ops.Equal(s.indices(150, 9, 301), 0), 0, s.floats(1, 301)))
		for _, order := range []ops.Order{ops.Ascending, ops.Descending} {
			for _, x := range []T{x, ops.Where(ops.IsFinite(x), x, 0), s.tape.Watch(s.indices(100, 9, 301))} {
				_, indices := ops.TopK(x, 7, 1, order)
				ys = append(ys, indices)
			}
		}
		return ys
	},
	"hundreds of pieces": func(s source) []T {
		xs := times(400, func(i int) T { return s.floats(3, i%5) })
		return s.withGrads(ops.Neg(ops.Concat(1, xs...)), xs...)
	},
	"long chain": func(s source) []T {
		x := s.floats(19)
		y := x
		for i := range 2000 {
			y = ops.Sub(ops.Maximum(x, i%3), y)
		}
		return s.withGrads(y, x)
	},
	"many operands": func(s source) []T {
		xs := times(300, func(int) T { return s.floats(5, 21) })
		sum := xs[0]
		for _, x := range xs[1:] {
			sum = ops.Where(ops.Less(x, 2), ops.Add(sum, x), x)
		}
		return s.withGrads(sum, xs...)
	},
	"rank 8": func(s source) []T {
		x := s.floats(2, 3, 2, 5, 3, 2, 4, 3)
		y := ops.Mul(ops.Permute(x, 5, 7, 0, 3, 1, 2, 6, 4), x)
		return append(s.withGrads(ops.Sum(y, 0, 2, 4, 6), x), ops.MatMul(x, ops.Transpose(y, 6, 7)))
	},
	"overlapping pools": func(s source) []T {
		x := s.floats(2, 5, 33, 41)
		return append(s.withGrads(ops.MaxPool(x, 3, ops.Stride(2), ops.Padding(1)), x), s.withGrads(ops.AvgPool(x, 4, ops.Stride(3)), x)...)
	},
	"strided convolution": func(s source) []T {
		x, w := s.floats(2, 6, 21, 23), s.floats(18, 3, 3, 3)
		return s.withGrads(ops.Conv2D(x, w, ops.Stride(2), ops.Padding(1), ops.Groups(2), ops.Dilation(1, 2)), x, w)
	},
	"convolution with a few channels over": func(s source) []T {
		x, w := s.floats(2, 18, 17, 19), s.floats(18, 18, 5, 5)
		return s.withGrads(ops.Conv2D(x, w, ops.Padding(1)), x, w)
	},
	"slices feeding products": func(s source) []T {
		x, w := s.floats(6, 9, 40), s.floats(50, 60)
		y := ops.Concat(0, times(6, func(i int) T {
			return ops.MatMul(ops.Select(x, 0, i), ops.Transpose(ops.Slice(ops.Slice(w, 1, i, i+40), 0, 2*i, 2*i+33), 0, 1))
		})...)
		return s.withGrads(y, x, w)
	},
	"gradients of overlapping slices": func(s source) []T {
		x := s.floats(30, 41)
		y := ops.Concat(0, times(9, func(i int) T { return ops.Mul(ops.Slice(ops.Slice(x, 0, i, 30-2*i), 1, i%3, 39+i%3), i) })...)
		return s.withGrads(ops.Concat(0, y, ops.Slice(ops.Neg(x), 1, 0, 39)), x)
	},
	"products of broadcasts": func(s source) []T {
		x, one := s.floats(20, 20), ops.Expand(s.floats(1, 1), 20, 20)
		row, column := ops.Expand(s.floats(1, 20), 20, 20), ops.Expand(s.floats(20, 1), 20, 20)
		all := []T{x, one, row, column}
		return times(16, func(i int) T { return ops.Add(ops.MatMul(all[i/4], all[i%4]), all[i%3]) })
	},
}

func TestLargeAndUnusualPrograms(t *testing.T) {
	for name, program := range programs {
		t.Run(name, func(t *testing.T) {
			want := keptOn(t, reference.Device{}, program)
			eachDevice(t, func(t *testing.T, d backends.Device) {
				for i, y := range keptOn(t, d, program) {
					got := graph.Values[float64](ops.Cast(y, graph.Float64))
					for j, v := range graph.Values[float64](ops.Cast(want[i], graph.Float64)) {
						if got[j] != v {
							t.Fatalf("element %d of result %d is %v, not %v", j, i, got[j], v)
						}
					}
				}
			})
		})
	}
}

func TestRandomNumbersAreTheReferences(t *testing.T) {
	for _, d := range []graph.DType{graph.Float32, graph.Float64} {
		for _, n := range []int{1, 31, 32, 100, 8192 + 7, 20001} {
			on := func(device backends.Device) []byte {
				y, err := graph.Run(func(t *graph.Tape) T { return ops.Rand(t, d, n) }, graph.On(device), graph.WithStream(graph.NewStream(uint64(n))))
				require.NoError(t, err)
				return y.Bytes()
			}
			for isa, device := range devices {
				require.True(t, bytes.Equal(on(reference.Device{}), on(device)), "%d of %v on %s", n, d, isa)
			}
		}
	}
}

func TestLongSumsNeitherDriftNorStall(t *testing.T) {
	tenths, one := ops.Full(graph.Float32, 0.1, 1_500_000, 2).Contiguous(), graph.New([]float32{1})
	eachDevice(t, func(t *testing.T, d backends.Device) {
		for want, f := range map[float64]func(*graph.Tape) T{
			3e5:   func(tape *graph.Tape) T { return ops.Sum(tape.Watch(tenths)) },
			1.5e5: func(tape *graph.Tape) T { return ops.Max(ops.Sum(tape.Watch(tenths), 0)) },
			2e7:   func(tape *graph.Tape) T { return ops.Sum(ops.Expand(tape.Watch(one), 20_000_000)) },
		} {
			sum, err := graph.Run(f, graph.On(d))
			require.NoError(t, err)
			require.InEpsilon(t, want, sum.Item(), 1e-6)
		}
	})
}

func TestUnknownInstructionSet(t *testing.T) {
	_, err := cpu.New("mmx")
	require.ErrorContains(t, err, `"mmx" cannot be used`)
}

func ExampleNew() {
	plainGo, err := cpu.New("none")
	if err != nil {
		panic(err)
	}
	x := graph.New([]float32{1, 2, 3})
	fmt.Println(graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Sum(t.Watch(x)) }, graph.On(plainGo)))
	// Output: 6 <nil>
}

// The reference judges the other devices, so its own long sums must be right to the last digit.
func TestReferenceSumsDoNotDrift(t *testing.T) {
	tenth := graph.Scalar(0.1)
	sum, err := graph.Run(func(t *graph.Tape) T { return ops.Sum(ops.Expand(t.Watch(tenth), 100_000)) }, graph.On(reference.Device{}))
	require.NoError(t, err)
	require.Equal(t, 1e4, sum.Item())
}
