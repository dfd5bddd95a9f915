package ops

import "github.com/tapir/tapir/graph"

var softmaxOp, logSoftmaxOp *graph.Op

// Softmax returns Exp(x), scaled to add up to 1 along an axis.
func Softmax(x graph.Tensor, axis int) graph.Tensor { return softmaxOp.Apply([]int{axis}, x) }

// LogSoftmax returns Log(Softmax(x, axis)), without overflow or underflow.
func LogSoftmax(x graph.Tensor, axis int) graph.Tensor { return logSoftmaxOp.Apply([]int{axis}, x) }

func init() {
	softmaxOp = precise("Softmax",
		func(axis []int, in []graph.Tensor) graph.Tensor {
			e := Exp(belowMax(in[0], axis[0]))
			return Mul(e, Div(1, SumKeep(e, axis...)))
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
			y := n.Out(0)
			return Mul(y, Sub(dy, SumKeep(Mul(dy, y), n.Attr()...)))
		})
	logSoftmaxOp = precise("LogSoftmax",
		func(axis []int, in []graph.Tensor) graph.Tensor {
			x := belowMax(in[0], axis[0])
			return Sub(x, Log(SumKeep(Exp(x), axis...)))
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
			return Sub(dy, Mul(Exp(n.Out(0)), SumKeep(dy, n.Attr()...)))
		})
}

// belowMax shifts x so that its largest element along an axis is 0.
func belowMax(x graph.Tensor, axis int) graph.Tensor {
	if x.Len() == 0 {
		return x
	}
	return Sub(x, MaxKeep(x, axis))
}
