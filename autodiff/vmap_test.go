package autodiff_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func TestPerExampleGradients(t *testing.T) {
	kernel, images, labels := graph.NewVar(wave(0, 3, 1, 2, 2)), wave(1, 4, 1, 3, 3), graph.New([]int{0, 2, 1, 2})
	gradient := func(tape *graph.Tape, image, label T) T {
		features := ops.MaxPool(ops.Conv2D(ops.Unsqueeze(image, 0), tape.Read(kernel)), 2)
		return autodiff.Grad(ops.CrossEntropy(ops.Flatten(features, 0), label), tape.Read(kernel))[0]
	}
	got := run(t, func(tape *graph.Tape) T {
		return autodiff.Vmap(tape, func(xs []T) T { return gradient(tape, xs[0], xs[1]) }, images, labels)
	})
	for i := range images.Dim(0) {
		near(t, run(t, func(tape *graph.Tape) T {
			return gradient(tape, tape.Watch(ops.Select(images, 0, i)), ops.Select(labels, 0, i))
		}), ops.Select(got, 0, i))
	}
	fails(t, "label 7 is out of range for 3 classes", func(tape *graph.Tape) T {
		return autodiff.Vmap(tape, func(xs []T) T { return gradient(tape, xs[0], xs[1]) }, images, graph.New([]int{0, 0, 7, 0}))
	})
}

func TestNestedVmapCapturesTheOuterExample(t *testing.T) {
	distances := func(over func(func(T) T, T) T, a, b T) T {
		return over(func(p T) T { return over(func(q T) T { return ops.MSE(p, ops.Tanh(q)) }, b) }, a)
	}
	a, b := wave(0, 2, 4), wave(1, 3, 4)
	near(t, distances(looped, a, b), run(t, func(tape *graph.Tape) T { return distances(each, tape.Watch(a), tape.Watch(b)) }))
	require.NoError(t, autodiff.CheckGrad(func(_ *graph.Tape, xs []T) T { return distances(each, xs[0], xs[1]) }, a, b))
}

func TestVmapEdges(t *testing.T) {
	near(t, wave(0, 0, 2), run(t, func(tape *graph.Tape) T {
		return each(func(x T) T { return ops.Softmax(ops.Dropout(tape, cube(x), 0.5), 0) }, tape.Watch(wave(0, 0, 2)))
	}))
	near(t, vector(7, 7), run(t, func(tape *graph.Tape) T {
		return each(func(T) T { return graph.Scalar(7.0) }, tape.Watch(wave(0, 2)))
	}))
	near(t, vector(2, 5), run(t, func(tape *graph.Tape) T { // values are read before and after
		x := tape.Watch(vector(1, 2))
		y := each(func(x T) T { return ops.Square(x) }, ops.Mul(x, ops.Min(x).Item()))
		return ops.Add(y, y.At(0))
	}))
}

func TestVmapGivesEachExampleItsOwnDraws(t *testing.T) {
	draws := graph.Values[float64](run(t, func(tape *graph.Tape) T {
		draw := func(T) T { return ops.Rand(tape, graph.Float64, 4) }
		return each(func(x T) T { return each(draw, x) }, tape.Watch(wave(0, 3, 3)))
	}))
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(draws))), 3*3*4)

	// On ones, dropout's result is its own gradient, if the backward pass has the same masks.
	for name, f := range map[string]func(tape *graph.Tape, x T) (y, grad T){
		"Grad of Vmap": func(tape *graph.Tape, x T) (y, grad T) {
			y = each(func(x T) T { return ops.Dropout(tape, x, 0.5) }, x)
			return y, slope(y, x)
		},
		"Vmap of Grad": func(tape *graph.Tape, x T) (y, grad T) {
			ys := autodiff.Vmap(tape, func(xs []T) []T {
				y := ops.Dropout(tape, xs[0], 0.5)
				return []T{y, slope(y, xs[0])}
			}, x)
			return ys[0], ys[1]
		},
		"Grad of Vmap of Checkpoint": func(tape *graph.Tape, x T) (y, grad T) {
			y = each(func(x T) T { return autodiff.Checkpoint(tape, func() T { return ops.Dropout(tape, x, 0.5) }) }, x)
			return y, slope(y, x)
		},
		"Jacobian of Checkpoint": func(tape *graph.Tape, x T) (y, grad T) {
			y = autodiff.Checkpoint(tape, func() T { return ops.Dropout(tape, x, 0.5) })
			return y, ops.Sum(autodiff.Jacobian(y, x), 0, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var grad T
			y := run(t, func(tape *graph.Tape) (y T) {
				y, grad = f(tape, tape.Watch(ops.Ones(graph.Float64, 2, 16)))
				tape.Keep(grad)
				return y
			})
			near(t, y, grad)
			require.NotEqual(t, graph.Values[float64](ops.Select(y, 0, 0)), graph.Values[float64](ops.Select(y, 0, 1)))
		})
	}
}

func TestVmapRefusesMistakes(t *testing.T) {
	v := graph.NewVar(graph.Scalar(0.0))
	leaked := func(x T) (example T) {
		each(func(x T) T { example = ops.Exp(x); return x }, x)
		return example
	}
	for _, c := range []struct {
		message string
		f       func(x T) T
	}{
		{"elements cannot be read inside Vmap", func(x T) T { return each(func(x T) T { return ops.Mul(x, x.Item()) }, x) }},
		{"cannot be assigned inside Vmap", func(x T) T { return each(func(x T) T { x.Tape().Assign(v, x); return x }, x) }},
		{"used outside its Vmap", leaked},
		{"used outside its Vmap", func(x T) T { return ops.Add(x, leaked(x)) }},
		{"used outside its Vmap", func(x T) T { return ops.Add(x, leaked(x).Item()) }},
		{"used outside its Vmap", func(x T) T { return each(x.Tape().Keep, x) }},
		{"is the zero Tensor", func(x T) T { return each(func(T) T { return T{} }, x) }},
		{"must have a first axis", func(x T) T { return each(ops.Exp, ops.Sum(x)) }},
		{"the counts must agree", func(x T) T { return autodiff.Vmap(x.Tape(), joined, x, vector(1)) }},
		{"no tensor to map over", func(x T) T { return autodiff.Vmap(x.Tape(), joined) }},
		{"the tape is nil", func(x T) T { return autodiff.Vmap(nil, joined, x) }},
		{"reaches no parameter", func(x T) T { return slope(each(ops.Detach, x), x) }},
		{"cannot flow into the batch", func(x T) T { return each(func(e T) T { return slope(ops.Mul(e, x), x) }, ops.Exp(x)) }},
	} {
		fails(t, c.message, func(tape *graph.Tape) T { return c.f(tape.Watch(vector(1, 2))) })
	}
	require.Zero(t, v.Value().Item())
}
