package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// The loss is the sum of squares over many slices, so each element's slope is 2x for each slice that has it.
func TestTheGradientOfManySlices(t *testing.T) {
	const side = 128
	x := ops.Reshape(ops.Arange(graph.Float64, 0, side*side, 1), side, side)
	type slice struct{ axis, start, length, step int }
	drawSlices := rapid.Custom(func(t *rapid.T) (all []slice) {
		for range rapid.IntRange(60, 300).Draw(t, "count") {
			all = append(all, slice{
				rapid.IntRange(0, 1).Draw(t, "axis"), rapid.IntRange(0, side-7).Draw(t, "start"),
				rapid.IntRange(1, 3).Draw(t, "length"), rapid.IntRange(1, 3).Draw(t, "step"),
			})
		}
		return all
	})
	for seed := range 4 {
		all, counts := drawSlices.Example(seed), make([]float64, side*side)
		for _, s := range all[1:] {
			for i := range s.length * side {
				at := [2]int{s.start + i/side*s.step, i % side}
				counts[at[s.axis]*side+at[1-s.axis]]++
			}
		}
		loss := func(xs []T) T {
			terms := mapped(all, func(s slice) T {
				return ops.Sum(ops.Square(ops.SliceStep(xs[0], s.axis, s.start, s.start+(s.length-1)*s.step+1, s.step)))
			})
			return ops.Sum(ops.Stack(0, terms[1:]...)) // so no gradient reaches the slice that is met last
		}
		curvature := ops.Mul(graph.New(counts, side, side), 2)
		for name, slope := range map[string]func(x T) T{
			"plain": func(x T) T { return autodiff.Grad(loss([]T{x}), x)[0] },
			"each": func(x T) (grad T) {
				autodiff.EachGrad(loss([]T{x}), []T{x}, func(_ int, g T) { grad = g })
				return grad
			},
			"of a map": func(x T) T { return autodiff.Grad(ops.Sum(autodiff.Vmap(x.Tape(), loss, ops.Unsqueeze(x, 0))), x)[0] },
			"in a map": func(x T) T {
				return autodiff.Vmap(x.Tape(), func(xs []T) T { return autodiff.Grad(loss(xs), xs[0])[0] }, ops.Unsqueeze(x, 0))
			},
			"twice": func(x T) T { return autodiff.HVP(loss([]T{x}), []T{x}, []T{x})[0] },
		} {
			got := mustRun(t, func(t *graph.Tape) T { return slope(t.Watch(x)) })
			assert.True(t, assert.ObjectsAreEqual(elements(ops.Mul(curvature, x)), elements(got)), "%s, seed %d", name, seed)
		}
	}
}

func TestTheGradientOfEveryRowTakesLinearRoom(t *testing.T) {
	const rows = 1000
	for _, underVmap := range []bool{false, true} {
		_, err := graph.Run(func(tape *graph.Tape) (none T) {
			x := tape.Watch(ops.Zeros(graph.Float32, 1, rows, 8))
			sum := func(xs []T) T {
				y := ops.Select(xs[0], -2, 0)
				for i := 1; i < rows; i++ {
					y = ops.Add(y, ops.Select(xs[0], -2, i))
				}
				return y
			}
			y := sum([]T{x})
			if underVmap {
				y = autodiff.Vmap(tape, sum, x)
			}
			first, written := tape.NumNodes(), 0
			autodiff.Grad(ops.Sum(y), x)
			for i := first; i < tape.NumNodes(); i++ {
				written += tape.Node(i).Out(0).Len()
			}
			assert.Less(t, written, 20*x.Len())
			return none
		})
		require.NoError(t, err)
	}
}
