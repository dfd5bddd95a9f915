package autodiff_test

import (
	"testing"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func first(xs []T) T { return xs[0] }

// scaleGradient is the identity, with a slope of factor.
func scaleGradient[F ops.Operand](x T, factor F) T {
	return autodiff.CustomGrad(x.Tape(), first, func(_ []T, _, dy T) []T { return []T{ops.Mul(dy, factor)} }, x)
}

func TestCustomGradSeesNumbersChange(t *testing.T) {
	for _, factor := range []float64{2, -3, 0.5} {
		near(t, vector(factor), derivative(t, 1, func(x T) T { return scaleGradient(x, factor) }, vector(1)))
	}
}

func TestCustomGradLeavesOtherTensorsTheirGradients(t *testing.T) {
	// y = x·w with x = 2w, and a rule that says dy/dx = 10: dy/dw = 10·2 + x.
	near(t, vector(26), derivative(t, 1, func(w T) T {
		return autodiff.CustomGrad(w.Tape(),
			func(xs []T) T { return ops.Mul(xs[0], w) },
			func(_ []T, _, dy T) []T { return []T{ops.Mul(dy, 10)} }, ops.Mul(w, 2))
	}, vector(3)))
}

func TestCustomGradOfASharedTensorCapturesTheExample(t *testing.T) {
	near(t, vector(1+2+4), derivative(t, 1, func(w T) T {
		return each(func(x T) T { return scaleGradient(w, x) }, w.Tape().Watch(vector(1, 2, 4)))
	}, vector(3)))
}

func TestCustomGradRefusesMistakes(t *testing.T) {
	for message, grads := range map[string][]T{
		"returns 0 gradients for 1 tensors": nil,
		"gives shape [1] for tensor 0":      {vector(1)},
		"reaches no parameter":              {{}},
	} {
		fails(t, message, func(tape *graph.Tape) T {
			x := tape.Watch(vector(1, 2))
			return slope(autodiff.CustomGrad(tape, first, func([]T, T, T) []T { return grads }, x), x)
		})
	}
}
