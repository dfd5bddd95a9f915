package autodiff_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

const elements, examples = 35, 2

func everyRow(t *testing.T, check func(t *testing.T, c opcases.Case)) {
	for _, group := range opcases.Groups() {
		for _, c := range opcases.Cases(group) {
			t.Run(group+"/"+c.Name, func(t *testing.T) { check(t, c) })
		}
	}
}

func pass(t *testing.T, f func(xs []T) []T, xs []T) []T {
	t.Helper()
	ys, err := optest.Pass(f, xs)
	require.NoError(t, err)
	return ys
}

// differentiated returns the places of the inputs that a row's float results have gradients for.
func differentiated(t *testing.T, c opcases.Case) []int {
	if !slices.ContainsFunc(pass(t, c.Op, c.Tensors(elements, graph.Float64)), func(y T) bool { return y.DType().IsFloat() }) {
		return nil
	}
	return c.Differentiated(elements)
}

func picked(xs []T, places []int) (chosen []T) {
	for _, i := range places {
		chosen = append(chosen, xs[i])
	}
	return chosen
}

// joined returns the floats among ys end to end.
func joined(ys []T) T {
	flat := []T{ops.Zeros(graph.Float64, 0)}
	for _, y := range ys {
		if y.DType().IsFloat() {
			flat = append(flat, ops.Flatten(y, 0))
		}
	}
	return ops.Concat(0, flat...)
}

func finite(x T) bool { return ops.Sum(ops.IsNaN(ops.Sub(x, x))).Item() == 0 }

// For any u and v, u·(Jv) = (uJ)·v.
func TestJVPAgreesWithReverseMode(t *testing.T) {
	everyRow(t, func(t *testing.T, c opcases.Case) {
		places := differentiated(t, c)
		if len(places) == 0 {
			return
		}
		sides := pass(t, func(in []T) []T {
			y, xs := joined(c.Op(in)), picked(in, places)
			u, vs := wave(1, y.Shape()...), make([]T, len(xs))
			for i, x := range xs {
				vs[i] = wave(float64(2+i), x.Shape()...)
			}
			forward, reverse := ops.Mul(u, autodiff.JVP(y, xs, vs)), ops.Mul(joined(autodiff.VJP(y, u, xs...)), joined(vs))
			return []T{ops.Sum(forward), ops.Sum(reverse), y, forward}
		}, c.Tensors(elements, graph.Float64))
		if !finite(sides[1]) {
			require.False(t, finite(sides[0]))
			return
		}
		if !finite(sides[0]) {
			// Only a result that is not finite, such as the mean of nothing, may have no rate of change.
			y, forward := sides[2], sides[3]
			require.True(t, finite(ops.Where(ops.IsNaN(ops.Sub(y, y)), 0, forward)))
			return
		}
		want := sides[1].Item()
		require.InDelta(t, want, sides[0].Item(), tolerance(t, c)*(1+math.Abs(want)))
	})
}

// tolerance allows for a row that computes in a narrower float than it is given.
func tolerance(t *testing.T, c opcases.Case) float64 {
	xs := c.Tensors(elements, graph.Float64)
	all := slices.Concat(xs, pass(t, c.Op, xs))
	if slices.ContainsFunc(all, func(y T) bool { return y.DType().IsFloat() && y.DType() != graph.Float64 }) {
		return 1e-4
	}
	return 1e-10
}

// Each row is mapped over all its inputs, and over each alone. Values and gradients must be a loop's.
func TestVmapAgreesWithALoop(t *testing.T) {
	everyRow(t, func(t *testing.T, c opcases.Case) {
		inputs := c.Inputs(elements)
		for only := -1; only < len(inputs) && (only < 0 || len(inputs) > 1); only++ {
			xs := c.Tensors(elements, graph.Float64)
			var mapped []int
			for i, input := range inputs {
				if only < 0 || only == i {
					mapped, xs[i] = append(mapped, i), ops.Stack(0, xs[i], input.Tensor(graph.Float64, uint64(i)))
				}
			}
			if len(mapped) > 0 {
				compareWithLoop(t, c, xs, mapped)
			}
		}
	})
}

// shapedByData are the ops that Vmap must refuse, since each example could give another shape.
var shapedByData = []string{"MaskedSelect", "Nonzero"}

func compareWithLoop(t *testing.T, c opcases.Case, xs []T, mapped []int) {
	onExample := func(in, example []T) []T {
		in = slices.Clone(in)
		for j, i := range mapped {
			in[i] = example[j]
		}
		return c.Op(in)
	}
	places := differentiated(t, c)
	withGradients := func(in, ys []T) []T {
		if len(places) > 0 && !c.Random {
			y := joined(ys)
			return append(ys, autodiff.VJP(y, wave(1, y.Shape()...), picked(in, places)...)...)
		}
		return ys
	}
	got, err := optest.Pass(func(in []T) []T {
		f := func(example []T) []T { return onExample(in, example) }
		return withGradients(in, autodiff.Vmap(in[0].Tape(), f, picked(in, mapped)...))
	}, xs)
	if c.Assigns {
		require.ErrorContains(t, err, "cannot be assigned inside Vmap")
		return
	}
	if op, _, _ := strings.Cut(c.Name, "/"); err != nil && slices.Contains(shapedByData, op) {
		require.ErrorContains(t, err, "elements cannot be read inside Vmap")
		return
	}
	require.NoError(t, err, "mapped %v", mapped)
	want := pass(t, func(in []T) (ys []T) {
		var rows [examples][]T
		for e := range rows {
			example := picked(in, mapped)
			for j, x := range example {
				example[j] = ops.Select(x, 0, e)
			}
			rows[e] = onExample(in, example)
		}
		for i := range rows[0] {
			ys = append(ys, ops.Stack(0, rows[0][i], rows[1][i]))
		}
		return withGradients(in, ys)
	}, xs)
	if c.Random {
		for i := range want {
			want[i], got[i] = ops.ZerosLike(want[i]), ops.ZerosLike(got[i])
		}
	}
	require.NoError(t, optest.Differ(want, got), "mapped %v", mapped)
}

func TestCheckpointChangesNoGradient(t *testing.T) {
	everyRow(t, func(t *testing.T, c opcases.Case) {
		places, xs := differentiated(t, c), c.Tensors(elements, graph.Float64)
		if len(places) == 0 {
			return
		}
		gradients := func(op func(in []T) []T) []T {
			return pass(t, func(in []T) []T {
				y := joined(op(in))
				return autodiff.VJP(y, wave(1, y.Shape()...), picked(in, places)...)
			}, xs)
		}
		require.NoError(t, optest.Differ(gradients(c.Op), gradients(func(in []T) []T {
			return autodiff.Checkpoint(in[0].Tape(), func() []T { return c.Op(in) })
		})))
	})
}
