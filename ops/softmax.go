package ops

import (
	"math"

	"github.com/tapir/tapir/graph"
)

// maskedSoftmaxOp gives zeros, and not NaN, where all along the axis is -Inf.
var softmaxOp, maskedSoftmaxOp, logSoftmaxOp *graph.Op

// Softmax returns Exp(x), scaled to add up to 1 along an axis.
func Softmax(x graph.Tensor, axis int) graph.Tensor { return softmaxOp.Apply([]int{axis}, x) }

// LogSoftmax returns Log(Softmax(x, axis)), without overflow or underflow.
func LogSoftmax(x graph.Tensor, axis int) graph.Tensor { return logSoftmaxOp.Apply([]int{axis}, x) }

func init() {
	define := func(name string, f func(x graph.Tensor, axis int) graph.Tensor, grad gradRule) *graph.Op {
		return precise(name, func(axis []int, in []graph.Tensor) graph.Tensor {
			return f(in[0], axis[0])
		}, grad)
	}
	softmaxOp = define("Softmax", func(x graph.Tensor, axis int) graph.Tensor {
		e := Exp(belowMax(x, axis))
		return Mul(e, Div(1, SumKeep(e, axis)))
	}, softmaxGrad)
	maskedSoftmaxOp = define("MaskedSoftmax", func(x graph.Tensor, axis int) graph.Tensor {
		if x.Len() == 0 {
			return x
		}
		top := MaxKeep(x, axis)
		masked := Equal(top, math.Inf(-1))
		e := Exp(Sub(x, Where(masked, 0, top)))
		return Mul(e, Where(masked, 0, Div(1, SumKeep(e, axis))))
	}, softmaxGrad)
	logSoftmaxOp = define("LogSoftmax",
		func(x graph.Tensor, axis int) graph.Tensor {
			x = belowMax(x, axis)
			return Sub(x, Log(SumKeep(Exp(x), axis)))
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
			return Sub(dy, Mul(Exp(n.Out(0)), SumKeep(dy, n.Attr()...)))
		})
}

func softmaxGrad(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
	y := n.Out(0)
	return Mul(y, Sub(dy, SumKeep(Mul(dy, y), n.Attr()...)))
}

// belowMax shifts x so that its largest element along an axis is 0.
func belowMax(x graph.Tensor, axis int) graph.Tensor {
	if x.Len() == 0 {
		return x
	}
	return Sub(x, MaxKeep(x, axis))
}
