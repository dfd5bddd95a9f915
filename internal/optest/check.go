// Package optest runs the rows of package opcases as tests and benchmarks, and has the helpers
// that other tests of ops share.
package optest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/ops"
)

var floatTypes = []graph.DType{graph.Float64, graph.Float32}

// Check runs every check on every row, as subtests named group/row.
func Check(t *testing.T) {
	for _, group := range opcases.Groups() {
		t.Run(group, func(t *testing.T) {
			recorded, err := load(group)
			require.NoError(t, err, recordAgain, group)
			for _, c := range opcases.Cases(group) {
				t.Run(c.Name, func(t *testing.T) { checkCase(t, c, group, recorded) })
			}
		})
	}
}

func checkCase(t *testing.T, c opcases.Case, group string, recorded []recording) {
	for _, d := range floatTypes {
		in := mustInstantiate(t, c, smallCount, d)
		want, ok := find(recorded, in)
		require.True(t, ok, recordAgain, group)
		checkValues(t, in, want)
		if d == graph.Float64 && len(in.places) > 0 && !c.Kink {
			checkDifferences(t, in)
		}
		if c.Timed {
			in = mustInstantiate(t, c, largeCount, d)
		}
		checkParity(t, in)
	}
	if !c.NoHalf {
		checkHalf(t, c, graph.Float16)
		checkHalf(t, c, graph.BFloat16)
	}
}

func mustInstantiate(t testing.TB, c opcases.Case, n int, d graph.DType) instance {
	in, err := instantiate(c, n, d)
	require.NoError(t, err)
	return in
}

func mustPass(t testing.TB, f func([]graph.Tensor) []graph.Tensor, xs []graph.Tensor, options ...graph.Option) []graph.Tensor {
	results, err := Pass(f, xs, options...)
	require.NoError(t, err)
	return results
}

func checkValues(t *testing.T, in instance, want []array) {
	compare := differ
	if in.Random {
		compare = differInType
	}
	got := mustPass(t, in.withGradients, in.operands())
	assert.NoError(t, compare(want, arraysOf(got...)), "results, then gradients, against PyTorch's")
}

func checkParity(t *testing.T, in instance) {
	want := arraysOf(mustPass(t, in.withGradients, in.operands(), onReference)...)
	results := want[:len(want)-len(in.places)]
	for layout, operands := range map[string][]graph.Tensor{"dense": in.operands(), "strided": mapped(in.operands(), Strided)} {
		for name, device := range Devices() {
			got := mustPass(t, in.withGradients, operands, graph.On(device))
			assert.NoError(t, differ(want, arraysOf(got...)), "planned on %s with %s inputs, against the reference", name, layout)
		}
		if !in.Random {
			var got []graph.Tensor
			require.NoError(t, graph.Try(func() { got = in.Op(operands[:len(in.xs)]) }))
			assert.NoError(t, differ(results, arraysOf(got...)), "eager with %s inputs, against the reference", layout)
		}
	}
}

// checkHalf compares the results in a 16-bit type with those in float64, from the same inputs.
func checkHalf(t *testing.T, c opcases.Case, half graph.DType) {
	xs := c.Tensors(smallCount, half)
	got := mustPass(t, c.Op, xs)
	if c.Random {
		return
	}
	for i, input := range c.Inputs(smallCount) {
		if !input.Typed {
			xs[i] = ops.Cast(xs[i], graph.Float64)
		}
	}
	want, single := mustPass(t, c.Op, xs, onReference), mustPass(t, c.Op, c.Tensors(smallCount, graph.Float32))
	for i, y := range want {
		if y.DType() != single[i].DType() { // the result's type follows the inputs'
			want[i] = ops.Cast(y, half)
		}
	}
	assert.NoError(t, Differ(want, got), "in %v, against float64", half)
}

// Exercise runs a case forward, and backward as often as the checks do.
func Exercise(t *testing.T, c opcases.Case) {
	in := mustInstantiate(t, c, smallCount, graph.Float64)
	if len(in.places) > 0 {
		loss, places := in.orders()
		mustPass(t, gradientOf(loss[len(loss)-1], places), in.operands())
	}
}

// Time benchmarks the timed rows in float32, planned, forward and backward together.
func Time(b *testing.B) {
	for _, group := range opcases.Groups() {
		for _, c := range opcases.Cases(group) {
			if !c.Timed {
				continue
			}
			for _, n := range []int{1e2, 1e5, 1e7} {
				b.Run(fmt.Sprintf("%s/%s/%d", group, c.Name, n), func(b *testing.B) {
					in := mustInstantiate(b, c, n, graph.Float32)
					operands := in.operands()
					for mustPass(b, in.withGradients, operands); b.Loop(); {
						mustPass(b, in.withGradients, operands)
					}
				})
			}
		}
	}
}

// Fails asserts that f panics with a [*graph.Error] whose message has all these parts.
func Fails(t *testing.T, f func(), parts ...string) {
	t.Helper()
	err := graph.Try(f)
	if assert.Error(t, err, "want an error with %q", parts) {
		for _, part := range parts {
			assert.ErrorContains(t, err, part)
		}
	}
}
