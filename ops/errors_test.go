package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/ops"
)

func TestTensorOpErrors(t *testing.T) {
	const f32 = graph.Float32
	ints := func(v ...int) graph.Tensor { return graph.New(v) }
	floats := func(v ...float32) graph.Tensor { return graph.New(v) }
	v, m, mask := floats(1, 2, 3), ops.Ones(f32, 2, 3), graph.New([]bool{true, false, true})
	for _, c := range []struct {
		op, cause string
		f         func()
	}{
		{"Gather", "index 3 is out of range for size 3", func() { ops.Gather(v, 0, ints(3)) }},
		{"Gather", "index -1 is out of range", func() { ops.Gather(v, 0, ints(-1)) }},
		{"Gather", "not integers", func() { ops.Gather(v, 0, v) }},
		{"Gather", "must have rank 2", func() { ops.Gather(m, 0, ints(0)) }},
		{"Gather", "longer than the tensor on axis 1", func() { ops.Gather(m, 0, ops.Zeros(graph.Int64, 1, 4)) }},
		{"Gather", "axis 1 is out of range", func() { ops.Gather(v, 1, ints(0)) }},
		{"Gather", "no elements to index", func() { ops.Gather(floats(), 0, ints(0)) }},
		{"Scatter", "at least as large", func() { ops.Scatter(v, 0, ints(0, 1), floats(1)) }},
		{"ScatterAdd", "index 9 is out of range", func() { ops.ScatterAdd(v, 0, ints(9), 1) }},
		{"ScatterAdd", "float32 and int64 differ", func() { ops.ScatterAdd(v, 0, ints(0), ints(0)) }},
		{"IndexSelect", "index 2 is out of range for size 2", func() { ops.IndexSelect(m, 0, ints(2)) }},
		{"IndexAdd", "must have shape [1 3]", func() { ops.IndexAdd(m, 0, ints(1), v) }},
		{"Embedding", "[count width]", func() { ops.Embedding(ints(0), v) }},
		{"Embedding", "index 5 is out of range", func() { ops.Embedding(ints(5), ops.Zeros(f32, 2, 0)) }},
		{"OneHot", "label 3 is out of range for 3 classes", func() { ops.OneHot(ints(3), 3) }},
		{"OneHot", "not positive", func() { ops.OneHot(ints(0), -1) }},
		{"MaskedFill", "the mask is float32", func() { ops.MaskedFill(v, v, 0) }},
		{"MaskedFill", "-Inf is out of the range of int64", func() { ops.MaskedFill(ints(1), mask, math.Inf(-1)) }},
		{"MaskedSelect", "do not broadcast", func() { ops.MaskedSelect(floats(1, 2), mask) }},
		{"MaskedScatter", "more than the 3 elements", func() { ops.MaskedScatter(m, mask, v) }},
		{"Greater", "sizes 3 and 2 differ", func() { ops.Greater(v, floats(1, 2)) }},
		{"GreaterEqual", "sizes 3 and 2 differ", func() { ops.GreaterEqual(v, floats(1, 2)) }},
		{"Xor", "do not broadcast", func() { ops.Xor(v, floats(1, 2)) }},
		{"Zeros", "no tensor of type", func() { ops.Zeros(f32, -1) }},
		{"Ones", "no tensor of type", func() { ops.Ones(f32, -1) }},
		{"HardTanh", "out of the range of uint8", func() { ops.HardTanh(ops.Ones(graph.Uint8)) }},
		{"Squeeze", "axis 2 is out of range", func() { ops.Squeeze(m, 2) }},
		{"Stack", "the shapes differ", func() { ops.Stack(0, v, m) }},
		{"Stack", "axis 2 is out of range", func() { ops.Stack(2, v, v) }},
		{"Stack", "nothing to join", func() { ops.Stack(0) }},
		{"Split", "do not make up the 3 elements", func() { ops.Split(v, 0, 1, 1) }},
		{"Split", "do not make up", func() { ops.Split(v, 0, 4, -1) }},
		{"Split", "do not make up", func() { ops.Split(v, 0, 0) }},
		{"Chunk", "not positive", func() { ops.Chunk(v, 0, 0) }},
		{"Tile", "negative", func() { ops.Tile(v, -1) }},
		{"Tile", "too many elements", func() { ops.Tile(v, math.MaxInt/2) }},
		{"Pad", "not pairs", func() { ops.Pad(v, 1) }},
		{"Pad", "not pairs", func() { ops.Pad(v, 1, 1, 1, 1) }},
		{"Pad", "crop more", func() { ops.Pad(v, -2, -2) }},
		{"Pad", "too many elements", func() { ops.Pad(v, math.MaxInt, math.MaxInt) }},
		{"PadReflect", "too few to reflect 3", func() { ops.PadReflect(v, 3, 0) }},
		{"PadReplicate", "no element to repeat", func() { ops.PadReplicate(floats(), 1, 0) }},
		{"PadCircular", "too few to wrap 4", func() { ops.PadCircular(v, 0, 4) }},
		{"Triu", "at least 2 axes", func() { ops.Triu(v, 0) }},
		{"Arange", "steps of 0", func() { ops.Arange(f32, 0, 3, 0) }},
		{"Arange", "steps of -1", func() { ops.Arange(f32, 0, 3, -1) }},
		{"Arange", "steps of 5", func() { ops.Arange(f32, 1, 0, 5) }},
		{"Arange", "to +Inf", func() { ops.Arange(f32, 0, math.Inf(1), 1) }},
		{"Linspace", "negative size", func() { ops.Linspace(f32, 0, 1, -1) }},
		{"Eye", "negative size", func() { ops.Eye(f32, 2, -1) }},
		{"Eye", "not an element type", func() { ops.Eye(99, 2, 2) }},
		{"Full", "300 is out of the range of uint8", func() { ops.Full(graph.Uint8, 300) }},
		{"Clamp", "-1 is out of the range of uint8", func() { ops.Clamp(ops.Ones(graph.Uint8), -1, 5) }},
		{"FloorDiv", "integer division by zero", func() { ops.FloorDiv(ints(1, 2), ints(1, 0)) }},
		{"TruncDiv", "integer division by zero", func() { ops.TruncDiv(ints(1), 0) }},
		{"Remainder", "integer division by zero", func() { ops.Remainder(1, ints(0)) }},
		{"Fmod", "not defined for bool", func() { ops.Fmod(mask, mask) }},
		{"Pow", "no negative powers", func() { ops.Pow(ints(2), -1) }},
		{"PReLU", "one for each channel", func() { ops.PReLU(m, floats(1, 2)) }},
		{"Var", "not defined for int64", func() { ops.Var(ints(1, 2)) }},
		{"Norm", "no elements to choose from", func() { ops.Norm(floats(), math.Inf(1)) }},
		{"ArgMin", "no elements to choose from", func() { ops.ArgMin(floats()) }},
		{"CumSum", "axis 1 is out of range", func() { ops.CumSum(v, 1) }},
		{"TopK", "choosing 4 of the 3", func() { ops.TopK(v, 4, 0, ops.Descending) }},
		{"Uniform", "not a range", func() { ops.Uniform(nil, f32, 1, 0) }},
		{"Uniform", "not a range", func() { ops.Uniform(nil, f32, -3e38, 3e38) }},
		{"Normal", "standard deviation -1", func() { ops.Normal(nil, f32, 0, -1) }},
		{"Randn", "not defined for int64", func() { ops.Randn(nil, graph.Int64) }},
		{"RandInt", "no integer in [2, 2)", func() { ops.RandInt(nil, 2, 2) }},
		{"RandPerm", "negative size", func() { ops.RandPerm(nil, -1) }},
		{"Bernoulli", "not between 0 and 1", func() { ops.Bernoulli(nil, v) }},
		{"Multinomial", "negative or not finite", func() { ops.Multinomial(nil, floats(1, -1), 1, true) }},
		{"Multinomial", "too few positive weights", func() { ops.Multinomial(nil, floats(0, 0), 1, true) }},
		{"Multinomial", "too few positive weights", func() { ops.Multinomial(nil, floats(1, 0), 2, false) }},
		{"Multinomial", "drawing 4 from 3", func() { ops.Multinomial(nil, v, 4, false) }},
	} {
		t.Run(c.op, func(t *testing.T) { optest.Fails(t, c.f, c.op, c.cause, "errors_test.go") })
	}
}

func TestOpsBuiltOnOthersFailUnderTheirOwnNames(t *testing.T) {
	for name, op := range map[string]func(graph.Tensor) graph.Tensor{
		"Square": ops.Square, "Reciprocal": ops.Reciprocal, "IsNaN": ops.IsNaN, "ReLU6": ops.ReLU6, "HardTanh": ops.HardTanh,
	} {
		assert.ErrorContains(t, graph.Try(func() { op(graph.Tensor{}) }), name+":")
	}
}

func TestBadDataFailsAPassAtItsLine(t *testing.T) {
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		x := t.Watch(graph.New([]int{4, 0}))
		ops.Fmod(1, x) // though nothing uses it
		return x
	})
	assert.ErrorContains(t, err, "Fmod(int64[], int64[2]): integer division by zero (errors_test.go:")
}
