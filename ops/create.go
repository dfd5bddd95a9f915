package ops

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var fillOp, iotaOp, detachOp *graph.Op

// Full returns a tensor whose elements are all v.
func Full[T graph.Element](d graph.DType, v T, shape ...int) graph.Tensor {
	if !d.Valid() || slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		graph.Fail("Full", nil, "there is no tensor of type %v and shape %v", d, slices.Clone(shape))
	}
	return Expand(operandOf(v).as(d), shape...)
}

// Zeros returns a tensor of zeros.
func Zeros(d graph.DType, shape ...int) graph.Tensor { return Full(d, 0, shape...) }

// Ones returns a tensor of ones.
func Ones(d graph.DType, shape ...int) graph.Tensor { return Full(d, 1, shape...) }

// FullLike returns a tensor of the type and shape of x, on its tape, whose elements are all v.
func FullLike[T graph.Element](x graph.Tensor, v T) graph.Tensor {
	return fillOp.Apply(nil, x, operandOf(v).as(x.DType()))
}

// ZerosLike returns zeros of the type and shape of x.
func ZerosLike(x graph.Tensor) graph.Tensor { return FullLike(x, 0) }

// OnesLike returns ones of the type and shape of x.
func OnesLike(x graph.Tensor) graph.Tensor { return FullLike(x, 1) }

// Detach returns x as a constant: no gradient flows through it.
func Detach(x graph.Tensor) graph.Tensor { return detachOp.Apply(nil, x) }

// iotaBeside returns the vector 0, 1, ..., n-1, on the tape of x if it has one.
func iotaBeside(x graph.Tensor, d graph.DType, n int) graph.Tensor {
	return iotaOp.Apply([]int{int(d), n}, x)
}

// beside returns the plain tensor c on the tape of x, if that has one.
func beside(x, c graph.Tensor) graph.Tensor {
	if t := x.Tape(); t != nil {
		return t.Watch(c)
	}
	return c
}

func init() {
	fillOp = composite("FullLike", func(_ []int, in []graph.Tensor) graph.Tensor { return expandLike(in[1], in[0]) }, noGradient)
	iotaOp = primitive("Iota", backends.Iota, typeInAttr, noGradient)
	detachOp = primitive("Detach", backends.Reshape, sameType, noGradient)
}

// typeInAttr is the shape rule of an op whose attributes are an element type and a shape.
func typeInAttr(attr []int, _ []graph.Type) (graph.Type, error) {
	return graph.Type{DType: graph.DType(attr[0]), Shape: attr[1:]}, nil
}
