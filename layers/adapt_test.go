package layers_test

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func TestAnAdapterAddsItsScaledProduct(t *testing.T) {
	l, x := layers.NewLinear(2, 3).WithoutBias(), tensor([]int{1, 2}, 1, -1)
	l.Weight.Set(tensor([]int{3, 2}, 1, 2, 3, 4, 5, 6))
	a := layers.Adapt(l, 1, 2)[""]
	assert.Equal(t, []string{"weight", "lora_A.weight", "lora_B.weight", "lora_alpha"}, paths(l))
	assert.Equal(t, []*graph.Var{a.A, a.B}, layers.Params(l))
	assertClose(t, tensor([]int{1, 3}, -1, -1, -1), forward(t, l, x))

	a.A.Set(tensor([]int{1, 2}, 10, 0))
	a.B.Set(tensor([]int{3, 1}, 1, 0, -1))
	assertClose(t, tensor([]int{1, 3}, 19, -1, -21), forward(t, l, x))

	require.NoError(t, layers.MergeAdapters(l))
	assert.Equal(t, []string{"weight"}, paths(l))
	assertClose(t, tensor([]int{3, 2}, 21, 2, 3, 4, -15, 6), l.Weight.Value())
	assert.ErrorContains(t, layers.MergeAdapters(l), "no adapters")
}

func TestSavedAdaptersBringTheirAlpha(t *testing.T) {
	trained, other := layers.NewLinear(1, 1).WithoutBias(), layers.NewLinear(1, 1).WithoutBias()
	other.Weight.Set(tensor([]int{1, 1}, 100))
	adapters := layers.Adapt(trained, 2, 6)
	adapters[""].A.Set(tensor([]int{2, 1}, 1, 2))
	adapters[""].B.Set(tensor([]int{1, 2}, 3, 4))
	path := filepath.Join(t.TempDir(), "adapters.safetensors")
	require.NoError(t, weights.Save(path, adapters))

	_, err := weights.Load(path, layers.Adapt(other, 2, 1))
	require.NoError(t, err)
	assertClose(t, tensor([]int{1, 1}, 133), forward(t, other, tensor([]int{1, 1}, 1)))
}

func TestA16BitModelTrainsAdaptersOfFloat32(t *testing.T) {
	for _, d := range []graph.DType{graph.Float16, graph.BFloat16} {
		graph.Seed(1)
		l, x := layers.NewLinear(2, 1), ops.Cast(tensor([]int{1, 2}, 1, -1), d)
		layers.Cast(l, d)
		assert.Equal(t, graph.Float32, layers.Adapt(l, 2, 2)[""].B.Type().DType)
		opt := optim.NewAdam(layers.Params(l), 0.02)
		for range 200 {
			_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.MSE(l.Forward(t, x), ops.Full(d, 3, 1, 1)) })
			require.NoError(t, err)
		}
		adapted := forward(t, l, x)
		assert.Equal(t, d, adapted.DType())
		assert.InDelta(t, 3, adapted.Item(), 0.05)
		require.NoError(t, layers.MergeAdapters(l))
		assert.InDelta(t, 3, forward(t, l, x).Item(), 0.05)
	}
}

func TestMergingKeepsWhatAttentionComputes(t *testing.T) {
	graph.Seed(1)
	attention := layers.NewMultiHeadAttention(4, 2)
	layers.Cast(attention, graph.Float64)
	query, memory := ops.Randn(nil, graph.Float64, 2, 3, 4), ops.Randn(nil, graph.Float64, 2, 5, 4)
	results := func() []float64 {
		return graph.Values[float64](run(t, func(t *graph.Tape) graph.Tensor {
			return ops.Stack(0, attention.Forward(t, query), attention.Attend(t, query, memory, ops.Neg(memory), graph.Tensor{}))
		}))
	}
	before := results()
	for _, v := range layers.Params(layers.Adapt(attention, 2, 3, "in_proj")) {
		v.Set(ops.Randn(nil, graph.Float64, v.Type().Shape...))
	}
	adapted := results()
	assert.NotEqual(t, before, adapted)
	require.NoError(t, layers.MergeAdapters(attention))
	assert.InDeltaSlice(t, adapted, results(), 1e-12)
}

func TestAdaptChoosesByName(t *testing.T) {
	model := &struct {
		tokens *layers.Embedding
		blocks []layers.TransformerBlock
		head   *layers.Linear
	}{layers.NewEmbedding(3, 2), []layers.TransformerBlock{*layers.NewTransformerBlock(2, 1)}, layers.NewLinear(2, 3)}
	model.head.Weight = model.tokens.Weight
	adapt := func(names ...string) []string { return slices.Sorted(maps.Keys(layers.Adapt(model, 1, 1, names...))) }
	for message, f := range map[string]func(){
		`no linear map is named "kv": the model has ["blocks.0.qkv" "blocks.0.out"`: func() { adapt("out", "kv") },
		`the weight of "head" is tied`:                                              func() { adapt("head") },
		"must be positive":                                                          func() { layers.Adapt(model, 0, 1) },
		"and finite":                                                                func() { layers.Adapt(model, 1, math.Inf(1)) },
		"has no linear map":                                                         func() { layers.Adapt(model.tokens, 1, 1) },
		"held by value":                                                             func() { layers.Adapt(*model.head, 1, 1) },
	} {
		assert.ErrorContains(t, graph.Try(f), message)
	}
	assert.Len(t, layers.Params(model), 14, "a failure neither freezes nor adds")

	assert.Equal(t, []string{"blocks.0.mlp.2", "blocks.0.qkv"}, adapt("qkv", "0.mlp.2"))
	assert.ErrorContains(t, graph.Try(func() { adapt("qkv") }), "has an adapter already")
	assert.Equal(t, []string{"blocks.0.mlp.0", "blocks.0.out"}, adapt())
	assert.Len(t, layers.Params(model), 8, "the earlier adapters still train")
}
