package tests

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// TestRandomGraphs, and the table of op cases, test laws 1 and 7 at length.

func TestLaw1GoStateIsNeverFrozen(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0.0))
	for i := range 24 {
		n := float64(i)
		v.Set(graph.Scalar(n + 100))
		got := mustRun(t, func(t *graph.Tape) T {
			a, b := t.Read(v), t.Watch(graph.Scalar(n))
			switch i % 4 { // tapes of one length, which differ only in an op or in the order of its operands
			case 0:
				return ops.Mul(ops.Sub(a, b), n)
			case 1:
				return ops.Mul(ops.Sub(b, a), n)
			case 2:
				return ops.Mul(ops.Sub(a, a), n)
			}
			return ops.Mul(ops.Add(a, b), n)
		})
		assert.Equal(t, []float64{100, -100, 0, 2*n + 100}[i%4]*n, got.Item())
	}
}

func TestLaw1DataMayChooseTheBranch(t *testing.T) {
	for _, c := range []struct{ x, power, slope float64 }{{2, 16, 32}, {4, 16, 8}, {11, 11, 1}, {3, 81, 108}} {
		y, grads, err := autodiff.ValueAndGrad(func(_ *graph.Tape, x []T) T {
			for x[0].Item() < 10 {
				x[0] = ops.Square(x[0])
			}
			return x[0]
		}, graph.Scalar(c.x))
		require.NoError(t, err)
		assert.Equal(t, []float64{c.power, c.slope}, []float64{y.Item(), grads[0].Item()})
	}
}

func TestLaw1RandomDrawsAreInputs(t *testing.T) {
	draw := func(t *graph.Tape) T { return ops.Rand(t, graph.Float64, 3) }
	assert.NotEqual(t, elements(mustRun(t, draw)), elements(mustRun(t, draw)))
}

func TestLaw1ModelsOfOneShapeShareNoWeights(t *testing.T) {
	aloneA, aloneB, a, b := smallTrainer(1), smallTrainer(2), smallTrainer(1), smallTrainer(2)
	untouched := b.state()
	aloneA.train(t, 4)
	assert.Equal(t, untouched, b.state())
	aloneB.train(t, 4)
	for range 4 {
		a.train(t, 1)
		b.train(t, 1)
	}
	assert.Equal(t, aloneA.state(), a.state())
	assert.Equal(t, aloneB.state(), b.state())
	assert.NotEqual(t, a.state(), b.state())
	assert.NotEqual(t, untouched[0], b.state()[0])
}

func TestLaw1EveryDeviceTrainsAlike(t *testing.T) {
	train := func(on graph.Option) (losses []float64) {
		r := newTrainer(1, 5, 6, 3)
		layers.Cast(r.model, graph.Float64)
		r.x = ops.Cast(r.x, graph.Float64)
		for range 5 {
			loss, err := r.opt.Step(r.loss, on)
			require.NoError(t, err)
			losses = append(losses, loss)
		}
		return losses
	}
	want := train(graph.On(reference.Device{}))
	for name, device := range optest.Devices() {
		assert.InDeltaSlice(t, want, train(graph.On(device)), 1e-10, name)
	}
}

func TestLaw2TensorsNeverChange(t *testing.T) {
	data, shape := []float64{1, 2}, []int{2}
	first := graph.New(data, shape...)
	data[0], shape[0], first.Shape()[0], graph.Values[float64](first)[1] = 9, 9, 9, 9

	w := graph.NewVar(first)
	opt := optim.NewSGD([]*graph.Var{w}, 1)
	held := map[int][]T{0: {first}} // by the number of steps taken
	for i := range 12 {
		switch i % 4 { // a way to hold the weight, then steps that are free to reuse memory
		case 1:
			held[i] = append(held[i], w.Value())
		case 2:
			held[i] = append(held[i], mustRun(t, func(t *graph.Tape) T { return t.Read(w) }))
		case 3:
			held[i] = append(held[i], graph.New([]float64{float64(1 - i), float64(2 - i)}))
			w.Set(held[i][0])
		}
		_, err := opt.Step(func(t *graph.Tape) T {
			held[i] = append(held[i], t.Keep(t.Read(w)), t.Keep(ops.Neg(ops.Neg(t.Read(w)))))
			return ops.Sum(t.Read(w))
		})
		require.NoError(t, err)
	}
	for i, xs := range held {
		for _, x := range xs {
			assert.Equal(t, []float64{float64(1 - i), float64(2 - i)}, graph.Values[float64](x))
		}
	}
}

func TestLaw3AFailedStepChangesNothing(t *testing.T) {
	unbroken, r := smallTrainer(1), smallTrainer(1)
	for cause, f := range map[string]func(t *graph.Tape) T{
		"the labels must have shape [3]": func(t *graph.Tape) T {
			return ops.CrossEntropy(r.logits(t), ops.Slice(r.labels, 0, 0, 2))
		},
		"label 10 is out of range for 10 classes": func(t *graph.Tape) T {
			return ops.CrossEntropy(r.logits(t), graph.New([]int{0, 10, 1}))
		},

		"the loss is not finite":      func(t *graph.Tape) T { return ops.Mul(r.loss(t), math.NaN()) },
		"the loss is not finite (":    func(t *graph.Tape) T { return ops.Add(r.loss(t), math.Inf(1)) },
		"the gradient of parameter 0": func(t *graph.Tape) T { return ops.Sqrt(ops.Mul(r.loss(t), 0)) },
		"do not fit shape [2]":        func(t *graph.Tape) T { loss := r.loss(t); loss.Item(); return ops.Reshape(loss, 2) },
		"user code":                   func(t *graph.Tape) T { r.loss(t).Item(); panic("user code") },
	} {
		err := func() (err error) {
			defer func() {
				if p := recover(); p != nil {
					err = errors.New(p.(string))
				}
			}()
			_, err = r.opt.Step(f)
			return err
		}()
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, unbroken.state(), r.state(), cause)
		// Any change to the optimizer's state or to the random stream would show in later steps.
		assert.Equal(t, unbroken.train(t, 3), r.train(t, 3), cause)
	}
}

var opaqueOp = graph.Register(graph.OpDef{
	Name:  "Opaque",
	Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
	Func:  func(_ []int, in []T) ([]T, error) { return in, nil },
})

func TestLaw4NoGradientIsDroppedSilently(t *testing.T) {
	w := graph.NewVar(graph.Scalar(1.0))
	opt := optim.NewSGD([]*graph.Var{w}, 1)
	for cause, f := range map[string]func(t *graph.Tape) T{
		"op Opaque has no gradient rule": func(t *graph.Tape) T { return ops.Add(t.Read(w), opaqueOp.Apply(nil, t.Read(w))) },
		"not on a running tape":          func(*graph.Tape) T { return ops.Square(w.Value()) },
		"reaches no parameter":           func(t *graph.Tape) T { return ops.Square(ops.Detach(t.Read(w))) },
		"no gradient flows":              func(t *graph.Tape) T { return ops.Cast(ops.Less(t.Read(w), 2), graph.Float64) },
		"not on the loss's tape":         func(t *graph.Tape) T { return autodiff.Grad(t.Read(w), w.Value())[0] },
	} {
		_, err := opt.Step(f)
		assert.ErrorContains(t, err, cause)
	}
}

func TestLaw5ErrorsNameTheOpTheShapesAndTheLine(t *testing.T) {
	var line int
	here := func(x T) T { _, _, line, _ = runtime.Caller(1); return x }
	r := smallTrainer(1)
	for start, f := range map[string]func(t *graph.Tape) T{
		"MatMul(float32[3 10], float32[12 3]): ": func(t *graph.Tape) T {
			return ops.MatMul(here(r.logits(t)), ops.Ones(graph.Float32, 12, 3))
		},
		"CrossEntropy(float32[3 10], int64[3]): ": func(t *graph.Tape) T {
			return ops.CrossEntropy(here(r.logits(t)), graph.New([]int{0, -1, 0}))
		},
		"Linear(float32[3 10], float32[1 2], ": func(t *graph.Tape) T {
			return layers.NewLinear(2, 1).Forward(t, here(r.logits(t)))
		},
	} {
		_, fromRun := graph.Run(f)
		_, fromStep := r.opt.Step(f)
		_, _, fromGrad := autodiff.ValueAndGrad(func(t *graph.Tape, _ []T) T { return f(t) }, r.x)
		for _, err := range []error{fromRun, fromStep} {
			require.ErrorAs(t, err, new(*graph.Error))
			assert.ErrorContains(t, err, start)
			assert.ErrorContains(t, err, fmt.Sprintf("(laws_test.go:%d)", line))
		}
		assert.ErrorAs(t, fromGrad, new(*graph.Error))
	}
}

func TestLaw5OtherPanicsKeepGoing(t *testing.T) {
	other := errors.New("not tapir's")
	assert.PanicsWithValue(t, other, func() { _, _ = graph.Run(func(*graph.Tape) T { panic(other) }) })
}

func TestLaw6SameSeedSameBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	train := func(threads int) [][]float64 {
		runtime.GOMAXPROCS(threads)
		r := newTrainer(1, 33, 12, 8)
		long := ops.Rand(nil, graph.Float32, 301, 1001)
		sums := mapped([]T{ops.Sum(long), ops.Sum(long, 0), ops.Sum(long, 1),
			ops.MatMul(ops.Flatten(long, 0), ops.Flatten(long, 0))}, elements)
		return append(append(sums, r.train(t, 2)), r.state()...)
	}
	want := train(1)
	for _, threads := range []int{2, 3, 8} {
		assert.True(t, assert.ObjectsAreEqual(want, train(threads)), "GOMAXPROCS=%d gives other bits than 1", threads)
	}
}

func TestLaw7PyTorchsMeaning(t *testing.T) {
	graph.Seed(1)
	conv := layers.NewConv2D(4, 50, 5)
	assert.Equal(t, []string{"weight", "bias"}, mapped(layers.Vars(conv), func(v layers.NamedVar) string { return v.Path }))
	assert.Equal(t, graph.Type{DType: graph.Float32, Shape: []int{50, 4, 5, 5}}, conv.Weight.Type())
	assert.InDelta(t, 0.1, ops.Max(ops.Abs(conv.Weight.Value())).Item(), 1e-3, "uniform within 1/√fan-in")
	assert.Equal(t, []int{2, 50, 2, 3}, mustRun(t, func(t *graph.Tape) T {
		return conv.Forward(t, ops.Ones(graph.Float32, 2, 4, 6, 7))
	}).Shape())
	assert.Equal(t, []int{2, 3}, layers.NewLinear(3, 2).Weight.Type().Shape)
	assert.Equal(t, graph.Float32, ops.Mul(graph.New([]float32{1}), graph.Scalar(0.1)).DType())

	column, vector := ops.Ones(graph.Float32, 3, 1), ops.Ones(graph.Float32, 3)
	assert.Equal(t, []int{3, 3}, ops.Sub(column, vector).Shape())
	optest.Fails(t, func() { ops.MSE(column, vector) }, "does not broadcast")
	optest.Fails(t, func() { ops.BCEWithLogits(column, vector) }, "does not broadcast")
}

func TestLaw5SharedChecksNameTheOpThatWasCalled(t *testing.T) {
	optest.Fails(t, func() { ops.Add(T{}, 1) }, "Add: the zero Tensor")
	optest.Fails(t, func() { ops.Flatten(T{}, 1) }, "Flatten: the zero Tensor")
	optest.Fails(t, func() { T{}.Rank() }, "Rank: the zero Tensor")
	if runtime.GOOS == "linux" && math.MaxInt > math.MaxInt32 {
		huge := ops.Expand(graph.New([]float64{1, 2}), 1<<22, 1<<22, 2)
		optest.Fails(t, func() { ops.Neg(huge) }, "Neg: float64[4194304 4194304 2] is too large")
		_, err := graph.Run(func(tape *graph.Tape) T { return ops.Neg(ops.Expand(tape.Watch(graph.Scalar(1.0)), 1<<22, 1<<22)) })
		assert.ErrorContains(t, err, "is too large")
	}
}
