package models

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// NewResNet returns ResNet-20, which gives each image a score for each class.
func NewResNet(in, classes int) *layers.Sequential {
	width := 16
	chain := append(convNorm(in, width, 3, 1), layers.NewReLU())
	for _, out := range []int{16, 16, 16, 32, 32, 32, 64, 64, 64} {
		stride := out / width
		block := layers.NewResidual(doubleConv(width, out, stride))
		if stride > 1 {
			block.Skip = layers.NewSequential(convNorm(width, out, 1, stride)...)
		}
		chain, width = append(chain, basicBlock{block}), out
	}
	return layers.NewSequential(append(chain, layers.NewAdaptiveAvgPool(1), layers.NewFlatten(), layers.NewLinear(width, classes))...)
}

type basicBlock struct{ *layers.Residual }

func (b basicBlock) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	return ops.ReLU(b.Residual.Forward(t, x))
}

// doubleConv returns two normalized convolutions with a ReLU between them, and then the layers in rest.
func doubleConv(in, out, stride int, rest ...layers.Layer) *layers.Sequential {
	first := append(convNorm(in, out, 3, stride), layers.NewReLU())
	return layers.NewSequential(slices.Concat(first, convNorm(out, out, 3, 1), rest)...)
}

func convNorm(in, out, kernel, stride int) []layers.Layer {
	conv := layers.NewConv2D(in, out, kernel, ops.Stride(stride), ops.Padding(kernel/2))
	return []layers.Layer{conv.WithoutBias(), layers.NewBatchNorm(out)}
}
