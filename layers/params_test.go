package layers_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

func newVar() *graph.Var { return graph.NewVar(graph.New([]float32{0.5})) }

func paths(model any) (all []string) {
	for _, v := range layers.Vars(model) {
		all = append(all, v.Path)
	}
	return all
}

func TestPaths(t *testing.T) {
	type base struct{ scale *graph.Var }
	type model struct {
		base
		QKVProj, Conv2D, FC1Bias, missing *graph.Var

		blocks  []layers.Layer
		pair    [2]*graph.Var
		byName  map[string]*graph.Var
		byIndex map[int]any
		renamed *graph.Var `tapir:"gamma"`
		frozen  *graph.Var `tapir:"-"`
		data    []float32
	}
	m := model{
		base: base{newVar()}, QKVProj: newVar(), Conv2D: newVar(), FC1Bias: newVar(), missing: nil,
		blocks:  []layers.Layer{nil, layers.NewSequential(layers.NewReLU(), layers.NewLinear(1, 1))},
		pair:    [2]*graph.Var{nil, newVar()},
		byName:  map[string]*graph.Var{"b": newVar(), "A": newVar()},
		byIndex: map[int]any{10: newVar(), 9: base{newVar()}},
		renamed: newVar(), frozen: newVar(), data: []float32{1},
	}
	want := []string{
		"scale", "qkv_proj", "conv2d", "fc1_bias", "blocks.1.1.weight", "blocks.1.1.bias", "pair.1",
		"by_name.A", "by_name.b", "by_index.9.scale", "by_index.10", "gamma",
	}
	assert.Equal(t, want, paths(m))
	assert.Equal(t, want, paths(&m))
	assert.Same(t, m.scale, layers.Params(m)[0])
	assert.Empty(t, layers.Params(nil))
}

func TestEachVariableIsFoundOnce(t *testing.T) {
	type node struct {
		Weight *graph.Var
		Next   *node
	}
	a := &node{Weight: newVar()}
	a.Next = &node{a.Weight, &node{newVar(), a}}
	assert.Equal(t, []string{"weight", "next.next.weight"}, paths(a))
	assert.Equal(t, map[string]string{"next.weight": "weight"}, layers.Ties(a))

	list, table := []any{nil, newVar()}, map[string]any{"v": newVar()}
	list[0], table["self"] = list, table
	assert.Equal(t, []string{"0.1", "1.v"}, paths([]any{list, table}))

	vars := []*graph.Var{newVar(), newVar()}
	assert.Equal(t, []string{"0.0", "1.1"}, paths([][]*graph.Var{vars[:1], vars}))
}

func TestBuffersAreCastButNotTrained(t *testing.T) {
	m := struct {
		Weight *graph.Var
		Stats  []*graph.Var `tapir:"running,buffer"`
	}{newVar(), []*graph.Var{newVar(), graph.NewVar(graph.Scalar(3))}}
	assert.Equal(t, []string{"weight", "running.0", "running.1"}, paths(m))
	assert.Len(t, layers.Params(m), 1)

	layers.Cast(m, graph.Float64)
	assert.Equal(t, []float64{0.5}, graph.Values[float64](m.Weight.Value()))
	assert.Equal(t, []float64{0.5}, graph.Values[float64](m.Stats[0].Value()))
	assert.Equal(t, []int64{3}, graph.Values[int64](m.Stats[1].Value()))
}

func TestBadModels(t *testing.T) {
	clash := struct {
		*layers.Linear
		*layers.Conv2D
	}{layers.NewLinear(1, 1), layers.NewConv2D(1, 1, 1)}
	assert.Len(t, layers.Params(clash), 4)
	assert.ErrorContains(t, graph.Try(func() { layers.Vars(clash) }), `two variables have the path "weight"`)

	misspelt := struct {
		Mean *graph.Var `tapir:",frozen"`
	}{}
	assert.ErrorContains(t, graph.Try(func() { layers.Params(misspelt) }), `field Mean has the unknown option "frozen"`)
}

func TestFrozenVariablesAreKeptButNotTrained(t *testing.T) {
	body, head := layers.NewBatchNorm(1), layers.NewLinear(1, 1)
	model := layers.NewSequential(body, head)
	all := paths(model)
	layers.Freeze(body)
	layers.Freeze(head.Bias)
	assert.Equal(t, []*graph.Var{head.Weight}, layers.Params(model))
	assert.Equal(t, all, paths(model))
	layers.Unfreeze(model)
	assert.Equal(t, []*graph.Var{body.Weight, body.Bias, head.Weight, head.Bias}, layers.Params(model))
}

func TestAFrozenBatchNormKeepsAndUsesItsStatistics(t *testing.T) {
	norm, x := layers.NewBatchNorm(1), tensor([]int{2, 1}, 1, 3)
	norm.Eps = 0
	layers.Freeze(norm)
	assertClose(t, x, forward(t, norm, x, graph.Training()))
	assert.Equal(t, "[[0] [1] 0]", fmt.Sprint(graph.Snapshot(norm.RunningMean, norm.RunningVar, norm.NumBatchesTracked)))

	layers.Unfreeze(norm)
	layers.Freeze(layers.Params(norm))
	assertClose(t, tensor(x.Shape(), -1, 1), forward(t, norm, x, graph.Training()))
	assert.Equal(t, "[[0.2] [1.1] 1]", fmt.Sprint(graph.Snapshot(norm.RunningMean, norm.RunningVar, norm.NumBatchesTracked)))
}

func TestFreezingAMissingVariableIsAnError(t *testing.T) {
	weights := map[string]*graph.Var{}
	assert.ErrorContains(t, graph.Try(func() { layers.Freeze(weights["misspelt"]) }), "variable is nil")
}

func TestSummaryOfAStruct(t *testing.T) {
	rnn := layers.NewRNN(1, 2).WithoutBias()
	assert.Equal(t, `Model                             6
├─ rnn: RNN                       6
│  ├─ weight_ih_l0: float32[2 1]  2
│  └─ weight_hh_l0: float32[2 2]  4
├─ rest.0: same as rnn
├─ rest.1: Flatten
└─ rest.2: Flatten
6 parameters, 6 trainable`, layers.Summary(struct {
		rnn  layers.Layer
		rest []layers.Layer
	}{rnn, []layers.Layer{rnn, layers.NewFlatten(), layers.NewFlatten()}}))
}

func TestA16BitBatchNormKeepsWideStatistics(t *testing.T) {
	for _, d := range []graph.DType{graph.Float16, graph.BFloat16} {
		norm := layers.NewBatchNorm(1)
		layers.Cast(norm, d)
		for range 200 {
			y, err := graph.Run(func(t *graph.Tape) graph.Tensor {
				return norm.Forward(t, ops.Cast(graph.New([]float32{-246, 266}, 2, 1), d))
			}, graph.Training())
			require.NoError(t, err)
			require.Equal(t, d, y.DType())
		}
		assert.InEpsilon(t, 10, norm.RunningMean.Value().Item(), 1e-5)
		assert.InEpsilon(t, 2*256*256, norm.RunningVar.Value().Item(), 1e-5)
	}
}

func TestACastThatOverflowsChangesNothing(t *testing.T) {
	model := []*graph.Var{newVar(), graph.NewVar(graph.New([]float32{1e5}))}
	assert.ErrorContains(t, graph.Try(func() { layers.Cast(model, graph.Float16) }), `"1" has values that are too large for float16`)
	assert.Equal(t, graph.Float32, model[0].Type().DType)
}
