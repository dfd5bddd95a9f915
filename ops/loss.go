package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/graph"
)

var crossEntropyOp, bceWithLogitsOp, mseOp, checkLabelOp *graph.Op

// ignoredLabel marks an example that counts for nothing, as it does in PyTorch.
const ignoredLabel = -100

// CrossEntropy returns the mean of -LogSoftmax(logits) at the labels. The logits have shape
// [batch classes ...] or [classes], and the integer labels have that shape without the classes.
// A label of -100 is ignored, and any other that is not a class is an error.
func CrossEntropy(logits, labels graph.Tensor) graph.Tensor {
	return crossEntropyOp.Apply(nil, logits, labels)
}

// BCEWithLogits returns the mean binary cross-entropy of Sigmoid(logits) against targets in
// [0, 1], of the same shape.
func BCEWithLogits(logits, targets graph.Tensor) graph.Tensor {
	return bceWithLogitsOp.Apply(nil, logits, targets)
}

// MSE returns the mean of (x - y)². The shapes must be equal: a loss does not broadcast.
func MSE(x, y graph.Tensor) graph.Tensor { return mseOp.Apply(nil, x, y) }

func init() {
	pairwise := func(name string, loss func(x, y graph.Tensor) graph.Tensor) *graph.Op {
		return composite(name, func(_ []int, in []graph.Tensor) graph.Tensor {
			if !in[0].SameShape(in[1]) {
				refuse("the shapes differ, and a loss does not broadcast")
			}
			domain(floats).require(in[0])
			return Mean(loss(in[0], in[1]))
		}, nil)
	}
	mseOp = pairwise("MSE", func(x, y graph.Tensor) graph.Tensor { return Square(Sub(x, y)) })
	bceWithLogitsOp = pairwise("BCEWithLogits", func(x, y graph.Tensor) graph.Tensor {
		return Add(Mul(Sub(1, y), x), Softplus(Neg(x)))
	})
	crossEntropyOp = composite("CrossEntropy", crossEntropy, nil)
	checkLabelOp = indexCheck("CheckLabel", func(bounds []int, label int64) error {
		return fmt.Errorf("label %d is out of range for %d classes", label, bounds[1])
	})
}

func crossEntropy(_ []int, in []graph.Tensor) graph.Tensor {
	logits, labels := in[0], in[1]
	if logits.Rank() == 0 {
		refuse("the logits have no axis of classes")
	}
	axis := min(1, logits.Rank()-1)
	if want := slices.Delete(logits.Shape(), axis, axis+1); !slices.Equal(labels.Shape(), want) {
		refuse("the labels must have shape %v", want)
	}
	if !labels.DType().IsInteger() {
		refuse("the labels must be integers")
	}
	classes := logits.Dim(axis)
	labels = Cast(labels, graph.Int64)
	counted := NotEqual(labels, ignoredLabel)
	labels = Where(counted, checkLabelOp.Apply([]int{0, classes}, Where(counted, labels, 0)), -1)

	// Comparing in the logits' own width lets the one-hot mask fuse with them.
	d := graph.Int64
	if logits.DType().Size() < 8 {
		d = graph.Int32
	}
	class := Reshape(iotaBeside(logits, d, classes), append([]int{classes}, ones(logits.Rank()-1-axis)...)...)
	picked := Where(Equal(class, Unsqueeze(Cast(labels, d), axis)), LogSoftmax(logits, axis), 0)
	return Div(Neg(Sum(picked)), Sum(counted))
}
