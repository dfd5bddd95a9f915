package ops

import (
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var fillOp, iotaOp, detachOp, arangeOp, linspaceOp, eyeOp, oneHotOp *graph.Op

// Full returns a tensor whose elements are all v.
func Full[T graph.Element](d graph.DType, v T, shape ...int) graph.Tensor {
	return full("Full", d, operandOf(v), shape)
}

func full(op string, d graph.DType, v operand, shape []int) graph.Tensor {
	if !d.Valid() || slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		graph.Fail(op, nil, "there is no tensor of type %v and shape %v", d, slices.Clone(shape))
	}
	return Expand(v.within(op, d), shape...)
}

// Zeros returns a tensor of zeros.
func Zeros(d graph.DType, shape ...int) graph.Tensor { return full("Zeros", d, operandOf(0), shape) }

// Ones returns a tensor of ones.
func Ones(d graph.DType, shape ...int) graph.Tensor { return full("Ones", d, operandOf(1), shape) }

// FullLike returns a tensor of the type and shape of x, on its tape, whose elements are all v.
func FullLike[T graph.Element](x graph.Tensor, v T) graph.Tensor {
	return fillOp.Apply(nil, x, operandOf(v).within("FullLike", x.DType()))
}

// ZerosLike returns zeros of the type and shape of x.
func ZerosLike(x graph.Tensor) graph.Tensor { return FullLike(x, 0) }

// OnesLike returns ones of the type and shape of x.
func OnesLike(x graph.Tensor) graph.Tensor { return FullLike(x, 1) }

// Arange returns the vector start, start+step, ... that stops short of end.
func Arange[T int | int64 | float32 | float64](d graph.DType, start, end, step T) graph.Tensor {
	wide, distance := operandOf(step).dtype, float64(end)-float64(start)
	if wide.IsInteger() && (start < 0) == (end < 0) {
		distance = float64(end - start) // exact where the bounds are too large for a float64
	}
	steps := distance / float64(step)
	if !(steps >= 0 && steps < math.MaxInt/2) {
		graph.Fail("Arange", nil, "steps of %v do not lead from %v to %v", step, start, end)
	}
	return arangeOp.Apply([]int{int(d), int(math.Ceil(steps))}, operandOf(start).as(wide), operandOf(step).as(wide))
}

// Linspace returns n evenly spaced numbers from start to end, both included.
func Linspace(d graph.DType, start, end float64, n int) graph.Tensor {
	return linspaceOp.Apply([]int{int(d), n}, graph.Scalar(start), graph.Scalar(end))
}

// Eye returns a matrix with ones on its diagonal and zeros elsewhere.
func Eye(d graph.DType, rows, columns int) graph.Tensor {
	return eyeOp.Apply([]int{int(d), rows, columns}, graph.Scalar(1))
}

// OneHot gives the integer labels a last axis of this many classes, with an int64 1 at each label
// and 0 elsewhere.
func OneHot(labels graph.Tensor, classes int) graph.Tensor {
	return oneHotOp.Apply([]int{classes}, labels)
}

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
	arangeOp = composite("Arange", func(attr []int, in []graph.Tensor) graph.Tensor {
		start, step := in[0], in[1]
		return Cast(Add(start, Mul(iotaBeside(start, start.DType(), attr[1]), step)), graph.DType(attr[0]))
	}, noGradient)
	linspaceOp = composite("Linspace", linspace, noGradient)
	eyeOp = composite("Eye", func(attr []int, in []graph.Tensor) graph.Tensor {
		d := graph.DType(attr[0])
		one := Cast(in[0], d)
		return Where(Equal(diagonals(one, attr[1], attr[2]), 0), one, number(0, one))
	}, noGradient)
	oneHotOp = composite("OneHot", func(classes []int, in []graph.Tensor) graph.Tensor {
		if classes[0] < 1 {
			refuse("the number of classes, %d, is not positive", classes[0])
		}
		labels := checkedIndex(checkLabelOp, in[0], classes[0])
		return Where(Equal(Unsqueeze(labels, -1), iotaBeside(labels, graph.Int64, classes[0])), 1, 0)
	}, nil)
}

// linspace counts from the nearer end, so that both are exact.
func linspace(attr []int, in []graph.Tensor) graph.Tensor {
	d, n, start, end := graph.DType(attr[0]), attr[1], in[0], in[1]
	i, last := iotaBeside(start, graph.Float64, n), max(n-1, 1)
	step := Div(Sub(end, start), last)
	return Cast(Where(Less(i, (last+1)/2), Add(start, Mul(i, step)), Sub(end, Mul(Sub(last, i), step))), d)
}

// typeInAttr is the shape rule of an op whose attributes are an element type and a shape.
func typeInAttr(attr []int, _ []graph.Type) (graph.Type, error) {
	return graph.Type{DType: graph.DType(attr[0]), Shape: attr[1:]}, nil
}
