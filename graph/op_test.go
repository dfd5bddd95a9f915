package graph_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func twoAlike(_ []int, in []graph.Type) ([]graph.Type, error) { return []graph.Type{in[0], in[0]}, nil }

var sortBothWays = graph.Register(graph.OpDef{
	Name:  "SortBothWays",
	Shape: twoAlike,
	Func: func(_ []int, in []graph.Tensor) ([]graph.Tensor, error) {
		sorted := graph.New(slices.Sorted(slices.Values(graph.Values[int32](in[0]))))
		return []graph.Tensor{sorted, ops.Flip(sorted, 0)}, nil
	},
})

func TestFuncOp(t *testing.T) {
	f := func(x []graph.Tensor) []graph.Tensor {
		ys := sortBothWays.Append(nil, nil, ops.SliceStep(x[0], 0, 0, 5, 2))
		return []graph.Tensor{ys[0], ops.Neg(ys[1])}
	}
	xs := []graph.Tensor{graph.New([]int32{3, 0, 1, 0, 2})}
	want := []graph.Tensor{graph.New([]int32{1, 2, 3}), graph.New([]int32{-3, -2, -1})}
	planned, err := optest.Pass(f, xs)
	require.NoError(t, err)
	assert.NoError(t, optest.Differ(want, planned))
	assert.NoError(t, optest.Differ(want, f(xs)))

	optest.Fails(t, func() { sortBothWays.Apply(nil, graph.New([]int32{1}, 1, 1)) }, "its Shape gives", "and its Func")
	optest.Fails(t, func() { sortBothWays.Apply(nil, graph.New([]float32{1})) }, "SortBothWays(float32[1])", "not int32")
}

func TestAFuncThatFailsOrPanicsFreesItsVariables(t *testing.T) {
	v, cause := graph.NewVar(graph.Scalar(0)), errors.New("broken")
	assign := func() error {
		return pass(func(t *graph.Tape) { t.Assign(v, ops.Add(hookOp.Apply(nil, t.Read(v)), 1)) })
	}
	hook = func() error { return cause }
	assert.ErrorIs(t, assign(), cause)
	hook = func() error { panic(cause) }
	assert.PanicsWithValue(t, cause, func() { _ = assign() })
	hook = func() error { return nil }
	assert.NoError(t, assign())
	assert.Equal(t, 1.0, v.Value().Item())
}

// expansions are the bodies of expandOp, which its attribute chooses from.
var (
	expansions []func(x graph.Tensor) graph.Tensor
	expandOp   = graph.Register(graph.OpDef{
		Name: "Custom",
		Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
			return []graph.Tensor{expansions[attr[0]](in[0]), in[0]}
		},
	})
)

func expanding(f func(x graph.Tensor) graph.Tensor) []int {
	expansions = append(expansions, f)
	return []int{len(expansions) - 1}
}

func TestAnExpansionIsRecordedOnce(t *testing.T) {
	calls := 0
	attr := expanding(func(x graph.Tensor) graph.Tensor { calls++; return ops.Add(ops.Mul(x, graph.New([]int{1, 10})), 5) })
	f := func(x []graph.Tensor) []graph.Tensor { return expandOp.Append(nil, attr, x...) }
	for i := range 3 {
		x := graph.New([]int{i})
		want := []graph.Tensor{graph.New([]int{i + 5, 10*i + 5}), x}
		planned, err := optest.Pass(f, want[1:])
		require.NoError(t, err)
		assert.NoError(t, optest.Differ(want, planned))
		assert.NoError(t, optest.Differ(want, f(want[1:])))
	}
	assert.Equal(t, 1, calls)
}

// An expansion is recorded once, so whatever it took from the pass would be frozen into it.
func TestAnExpansionSeesOnlyItsOperands(t *testing.T) {
	type T = graph.Tensor
	v := graph.NewVar(graph.Scalar(1.0))
	for message, f := range map[string]func(x T) T{
		"cannot read the elements": func(x T) T { return graph.Scalar(x.Item()) },
		"cannot call Read":         func(x T) T { return x.Tape().Read(v) },
		"cannot call Assign":       func(x T) T { x.Tape().Assign(v, x); return x },
		"cannot call RandomKey":    func(x T) T { return ops.Rand(x.Tape(), graph.Float32) },
		"do not fit":               func(x T) T { return ops.Reshape(x, 2) },
	} {
		optest.Fails(t, func() { expandOp.Apply(expanding(f), graph.Scalar(1.0)) }, "Custom(float64[]): ", message)
	}
}

func TestRegister(t *testing.T) {
	assert.Contains(t, graph.Ops(), sortBothWays)
	valid := *sortBothWays.Def()
	for message, def := range map[string]graph.OpDef{
		"already an op named": valid,
		"has no name":         {Shape: valid.Shape, Func: valid.Func},
		"exactly one of":      {Name: "Neither", Shape: valid.Shape},
		"must have a Shape":   {Name: "Shapeless", Func: valid.Func},
	} {
		optest.Fails(t, func() { graph.Register(def) }, message)
	}
}
