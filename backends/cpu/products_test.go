package cpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/randomgraph"
	"github.com/tapir/tapir/ops"
)

// requireExact compares a program on whole numbers with the reference, on each instruction set.
func requireExact(t *testing.T, rt *rapid.T, program func(source) []T, options ...graph.Option) {
	want := keptOn(t, reference.Device{}, program)
	for isa, d := range devices {
		for i, y := range keptOn(t, d, program, options...) {
			require.Equal(rt, graph.Values[float32](want[i]), graph.Values[float32](y), "result %d on %s", i, isa)
		}
	}
}

func TestProductsWhoseColumnsAreCombined(t *testing.T) {
	randomgraph.Check(t, func(usual int) int { return usual/4 + 1 }, func(rt *rapid.T) {
		parts, width := rapid.IntRange(2, 5).Draw(rt, "parts"), rapid.SampledFrom([]int{16, 32, 48, 65, 77, 96}).Draw(rt, "width")
		size := rapid.SampledFrom([][2]int{{1, 33}, {7, 2}, {19, 77}, {34, 40}, {3, 2100}}).Draw(rt, "rows and depth")
		transposed, lasting := rapid.Bool().Draw(rt, "transposed"), rapid.Bool().Draw(rt, "lasting")
		keepsAll, mixed := rapid.Bool().Draw(rt, "keeps all"), rapid.Bool().Draw(rt, "mixed")
		var options []graph.Option
		if mixed {
			options = append(options, graph.MixedPrecision()) // which holds these factors exactly
		}
		requireExact(t, rt, func(s source) []T {
			shape := []int{parts * width, size[1]}
			if transposed {
				shape = []int{size[1], parts * width}
			}
			w := s.floats(shape...)
			if lasting {
				w = s.tape.Read(graph.NewVar(draw[float32](s, -2, 3, shape)))
			}
			if transposed {
				w = ops.Transpose(w, 0, 1)
			}
			z := ops.Add(ops.Linear(s.floats(size[0], size[1]), w, s.floats(parts*width)), s.floats(size[0], parts*width))
			y := s.floats(size[0], width)
			for i, gate := range ops.Chunk(z, 1, parts) {
				y = ops.Sub(ops.Mul(y, 2), ops.Maximum(gate, i))
			}
			if keepsAll {
				return []T{y, z}
			}
			return []T{y}
		}, options...)
	})
}

// A temporary that a product sums down may get gaps between its rows. Its other users must not notice.
func TestOtherUsersOfALongSumsFactor(t *testing.T) {
	const rows, width = 264, 256
	users := map[string]func(s source, x T) T{
		"whole":     func(_ source, x T) T { return ops.Neg(x) },
		"flat":      func(_ source, x T) T { return ops.Sum(ops.Reshape(x, -1, 3), 0) },
		"heads":     func(_ source, x T) T { return ops.Sum(ops.Reshape(x, rows, 8, 32), 1) },
		"row pairs": func(s source, x T) T { return ops.MatMul(ops.Reshape(x, -1, 2*width), s.floats(2*width, 3)) },
		"flipped":   func(_ source, x T) T { return ops.Neg(ops.Flip(x, 0, 1)) },
		"columns":   func(_ source, x T) T { return ops.Neg(ops.SliceStep(x, 1, 3, 200, 7)) },
		"rows":      func(_ source, x T) T { return ops.Neg(ops.Slice(x, 0, 5, 9)) },
		"across":    func(_ source, x T) T { return ops.Neg(ops.Slice(ops.Reshape(x, -1), 0, 250, 300)) },
		"diagonal":  func(_ source, x T) T { return ops.Neg(ops.SliceStep(ops.Reshape(x, -1), 0, 0, rows*width, width+1)) },
		"gathered":  func(s source, x T) T { return ops.IndexSelect(x, 0, s.indices(rows, 9)) },
		"product":   func(s source, x T) T { return ops.MatMul(x, s.floats(width, 2)) },
	}
	for name, use := range users {
		program := func(s source) []T {
			x := ops.Concat(0, ops.Add(s.floats(rows/2, width), s.floats(width)), ops.Abs(s.floats(rows/2, width)))
			return []T{ops.MatMul(ops.Transpose(x, 0, 1), s.floats(rows, 3)), use(s, x)}
		}
		t.Run(name, func(t *testing.T) {
			want := keptOn(t, reference.Device{}, program)
			eachDevice(t, func(t *testing.T, d backends.Device) {
				for i, y := range keptOn(t, d, program) {
					require.Equal(t, graph.Values[float32](want[i]), graph.Values[float32](y), "result %d", i)
				}
			})
		})
	}
}
