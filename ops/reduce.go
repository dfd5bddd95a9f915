package ops

import (
	"fmt"
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var (
	sumOp, meanOp, prodOp, maxOp, minOp, logSumExpOp, argMaxOp, argMinOp, anyOp, allOp, sumToOp *graph.Op

	// The primitives take resolved axes, and keep them.
	reduceSumOp, reduceProdOp, reduceMaxOp, reduceMinOp *graph.Op
)

// Sum adds up x along the axes, or all of it. Bools and integers give int64.
func Sum(x graph.Tensor, axes ...int) graph.Tensor { return reduce(sumOp, x, false, axes) }

// SumKeep is [Sum], but leaves the axes with size 1.
func SumKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(sumOp, x, true, axes) }

// Mean averages the floats x along the axes, or all of them.
func Mean(x graph.Tensor, axes ...int) graph.Tensor { return reduce(meanOp, x, false, axes) }

// MeanKeep is [Mean], but leaves the axes with size 1.
func MeanKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(meanOp, x, true, axes) }

// Prod multiplies x along the axes, or all of it. Bools and integers give int64.
func Prod(x graph.Tensor, axes ...int) graph.Tensor { return reduce(prodOp, x, false, axes) }

// ProdKeep is [Prod], but leaves the axes with size 1.
func ProdKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(prodOp, x, true, axes) }

// Max returns the largest of x along the axes, or of all of it. Tied elements share the gradient.
func Max(x graph.Tensor, axes ...int) graph.Tensor { return reduce(maxOp, x, false, axes) }

// MaxKeep is [Max], but leaves the axes with size 1.
func MaxKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(maxOp, x, true, axes) }

// Min returns the smallest of x along the axes, or of all of it. Tied elements share the gradient.
func Min(x graph.Tensor, axes ...int) graph.Tensor { return reduce(minOp, x, false, axes) }

// MinKeep is [Min], but leaves the axes with size 1.
func MinKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(minOp, x, true, axes) }

// LogSumExp returns Log(Sum(Exp(x), axes...)), without overflow.
func LogSumExp(x graph.Tensor, axes ...int) graph.Tensor { return reduce(logSumExpOp, x, false, axes) }

// LogSumExpKeep is [LogSumExp], but leaves the axes with size 1.
func LogSumExpKeep(x graph.Tensor, axes ...int) graph.Tensor {
	return reduce(logSumExpOp, x, true, axes)
}

// ArgMax returns the int64 position of the first largest element along the axes, or in all of x.
// NaN counts as largest. Several axes are counted through in row-major order.
func ArgMax(x graph.Tensor, axes ...int) graph.Tensor { return reduce(argMaxOp, x, false, axes) }

// ArgMaxKeep is [ArgMax], but leaves the axes with size 1.
func ArgMaxKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(argMaxOp, x, true, axes) }

// ArgMin is [ArgMax] for the smallest element. NaN counts as smallest.
func ArgMin(x graph.Tensor, axes ...int) graph.Tensor { return reduce(argMinOp, x, false, axes) }

// ArgMinKeep is [ArgMin], but leaves the axes with size 1.
func ArgMinKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(argMinOp, x, true, axes) }

// Any returns whether any of x along the axes, or in all of it, is true or not zero.
func Any(x graph.Tensor, axes ...int) graph.Tensor { return reduce(anyOp, x, false, axes) }

// AnyKeep is [Any], but leaves the axes with size 1.
func AnyKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(anyOp, x, true, axes) }

// All returns whether all of x along the axes, or in all of it, is true or not zero.
func All(x graph.Tensor, axes ...int) graph.Tensor { return reduce(allOp, x, false, axes) }

// AllKeep is [All], but leaves the axes with size 1.
func AllKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(allOp, x, true, axes) }

// SumTo undoes broadcasting: it adds up x to a shape that broadcasts to that of x.
func SumTo(x graph.Tensor, shape ...int) graph.Tensor { return sumToOp.Apply(shape, x) }

func reduce(op *graph.Op, x graph.Tensor, keep bool, axes []int) graph.Tensor {
	return op.Apply(append(append(make([]int, 0, 8), flag(keep)), axes...), x)
}

// reduction registers an op for [reduce], given the form that takes resolved axes and keeps them.
func reduction(name string, f func(x graph.Tensor, axes []int) graph.Tensor) *graph.Op {
	return composite(name, reducing(f), nil)
}

func reducing(f func(x graph.Tensor, axes []int) graph.Tensor) expansion {
	return func(attr []int, in []graph.Tensor) graph.Tensor {
		axes := must(resolveAxes(attr[1:], in[0].Rank()))
		y := f(in[0], axes)
		if attr[0] == flag(true) {
			return y
		}
		var shape []int
		for axis, size := range y.Shape() {
			if !slices.Contains(axes, axis) {
				shape = append(shape, size)
			}
		}
		return Reshape(y, shape...)
	}
}

// floatReduction is like reduction, for one that takes floats and computes in float32 or wider.
func floatReduction(name string, f func(x graph.Tensor, axes []int) graph.Tensor) *graph.Op {
	return reduction(name, inFloat32(f))
}

func inFloat32(f func(graph.Tensor, []int) graph.Tensor) func(graph.Tensor, []int) graph.Tensor {
	return func(x graph.Tensor, axes []int) graph.Tensor {
		domain(floats).require(x)
		return Cast(f(atLeastFloat32(x), axes), x.DType())
	}
}

func init() {
	reduceSumOp = primitive("ReduceSum", backends.ReduceSum, reducedType, func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
		return expandLike(dy, n.In(0))
	})
	reduceProdOp = primitive("ReduceProd", backends.ReduceProd, reducedType, prodGrad)
	reduceMaxOp = primitive("ReduceMax", backends.ReduceMax, extremeType, extremeGrad)
	reduceMinOp = primitive("ReduceMin", backends.ReduceMin, extremeType, extremeGrad)

	sumOp = reduction("Sum", func(x graph.Tensor, axes []int) graph.Tensor { return reduceSumOp.Apply(axes, counting(x)) })
	prodOp = reduction("Prod", func(x graph.Tensor, axes []int) graph.Tensor { return reduceProdOp.Apply(axes, counting(x)) })
	maxOp = reduction("Max", func(x graph.Tensor, axes []int) graph.Tensor { return reduceMaxOp.Apply(axes, x) })
	minOp = reduction("Min", func(x graph.Tensor, axes []int) graph.Tensor { return reduceMinOp.Apply(axes, x) })
	meanOp = floatReduction("Mean", func(x graph.Tensor, axes []int) graph.Tensor {
		return Div(reduceSumOp.Apply(axes, x), count(x, axes))
	})
	logSumExpOp = reduction("LogSumExp", func(x graph.Tensor, axes []int) graph.Tensor {
		return inFloat32(logSumExp)(asFloat(x), axes)
	})
	position := func(name string, extreme *graph.Op) *graph.Op {
		return reduction(name, func(x graph.Tensor, axes []int) graph.Tensor {
			_, first := firstWhere(attains(x, extreme.Apply(axes, x)), axes, x.DType())
			return Cast(first, graph.Int64)
		})
	}
	argMaxOp, argMinOp = position("ArgMax", reduceMaxOp), position("ArgMin", reduceMinOp)
	logical := func(name string, extreme *graph.Op, ofNone bool) *graph.Op {
		return reduction(name, func(x graph.Tensor, axes []int) graph.Tensor {
			if x = Cast(x, graph.Bool); count(x, axes) == 0 {
				return FullLike(Cast(reduceSumOp.Apply(axes, counting(x)), graph.Bool), ofNone)
			}
			return extreme.Apply(axes, x)
		})
	}
	anyOp, allOp = logical("Any", reduceMaxOp, false), logical("All", reduceMinOp, true)
	sumToOp = composite("SumTo", sumTo, nil)
}

func reducedType(axes []int, in []graph.Type) (graph.Type, error) {
	t := in[0]
	for _, axis := range axes {
		t.Shape[axis] = 1
	}
	return t, nil
}

func extremeType(axes []int, in []graph.Type) (graph.Type, error) {
	for _, axis := range axes {
		if in[0].Shape[axis] == 0 {
			return graph.Type{}, fmt.Errorf("axis %d has no elements to choose from", axis)
		}
	}
	return reducedType(axes, in)
}

func extremeGrad(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
	ties := Cast(Equal(n.In(0), n.Out(0)), dy.DType())
	return Mul(ties, Div(dy, reduceSumOp.Apply(n.Attr(), ties)))
}

// prodGrad gives each element the product of the others. It never divides by a zero, and keeps
// a lone other zero as a factor so that the second derivative is right too. Beside a zero,
// it gives 0 even if the product of the rest overflows.
func prodGrad(n graph.Node, _ int, dy graph.Tensor) graph.Tensor {
	x, axes := n.In(0), n.Attr()
	zero := Equal(x, 0)
	nonzero, zeros, isZero := Where(zero, 1, x), Where(zero, x, 0), Cast(zero, x.DType())
	others := func(v graph.Tensor) graph.Tensor { return Sub(reduceSumOp.Apply(axes, v), v) }
	factor := Where(Equal(others(isZero), 0), 1, Where(Equal(others(isZero), 1), others(zeros), 0))
	rest := Div(reduceProdOp.Apply(axes, nonzero), nonzero)
	return Mul(dy, Mul(factor, Where(Or(Equal(others(isZero), 0), IsFinite(rest)), rest, 0)))
}

func logSumExp(x graph.Tensor, axes []int) graph.Tensor {
	if count(x, axes) == 0 {
		return Log(reduceSumOp.Apply(axes, x))
	}
	shift := Detach(reduceMaxOp.Apply(axes, x))
	shift = Where(IsInf(shift), 0, shift)
	return Add(Log(reduceSumOp.Apply(axes, Exp(Sub(x, shift)))), shift)
}

func sumTo(shape []int, in []graph.Tensor) graph.Tensor {
	x := in[0]
	extra := x.Rank() - len(shape)
	if extra < 0 {
		refuse("shape %v has more axes than the tensor", shape)
	}
	axes := span(0, extra)
	for i, size := range shape {
		if size == x.Dim(extra+i) {
			continue
		}
		if axes = append(axes, extra+i); size != 1 {
			refuse("shape %v does not broadcast to the tensor's", shape)
		}
	}
	return Reshape(reduceSumOp.Apply(axes, counting(x)), shape...)
}

// counting returns x in the type that its sums have.
func counting(x graph.Tensor) graph.Tensor {
	if x.DType().IsFloat() {
		return x
	}
	return Cast(x, graph.Int64)
}

// count returns how many elements of x a reduction along the axes combines.
func count(x graph.Tensor, axes []int) int {
	n := 1
	for _, axis := range axes {
		n *= x.Dim(axis)
	}
	return n
}

// attains returns true where x is the extreme that a reduction found in it.
func attains(x, extreme graph.Tensor) graph.Tensor { return Or(Equal(x, extreme), IsNaN(x)) }

// firstWhere numbers the elements along the axes, and returns those numbers and the first one at
// which hit is true.
func firstWhere(hit graph.Tensor, axes []int, compared graph.DType) (numbers, first graph.Tensor) {
	n := count(hit, axes)
	shape := ones(hit.Rank())
	for _, axis := range axes {
		shape[axis] = hit.Dim(axis)
	}
	numbers = Reshape(iotaBeside(hit, countType(compared, n), n), shape...)
	return numbers, reduceMinOp.Apply(axes, Where(hit, numbers, n))
}
