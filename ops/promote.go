package ops

import (
	"math"
	"reflect"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// An Operand is a tensor or a Go number. A number takes the type of the tensor beside it, unless
// it is of a higher kind (float over integer over bool): it never widens a float tensor.
type Operand interface {
	graph.Tensor | graph.Element
}

// An operand is an Operand whose Go type has been looked at.
type operand struct {
	tensor graph.Tensor
	dtype  graph.DType
	number backends.Scalar
	weight int // what its type counts for: 0 for a number, 1 for a tensor of rank 0, else 2
}

func operandOf[T Operand](v T) operand {
	if x, ok := any(v).(graph.Tensor); ok {
		return operand{tensor: x, dtype: x.DType(), weight: 1 + min(x.Rank(), 1)}
	}
	switch v := reflect.ValueOf(v); {
	case v.CanFloat():
		return operand{dtype: graph.Float64, number: backends.FloatScalar(v.Float())}
	case v.CanInt():
		return operand{dtype: graph.Int64, number: backends.Scalar(v.Int())}
	case v.CanUint():
		return operand{dtype: graph.Uint64, number: backends.Scalar(v.Uint())}
	default:
		return operand{dtype: graph.Bool, number: backends.BoolScalar(v.Bool())}
	}
}

// as returns the operand as a tensor of type d.
func (o operand) as(d graph.DType) graph.Tensor {
	if o.weight == 0 {
		return graph.ScalarOf(d, d.Convert(o.number, o.dtype))
	}
	return Cast(o.tensor, d)
}

// within is like as, but fails op where an integer type would wrap a number around.
func (o operand) within(op string, d graph.DType) graph.Tensor {
	x := o.as(d)
	if o.weight == 0 && d.IsInteger() {
		if v := graph.Float64.Convert(o.number, o.dtype).Float(); x.Item() != math.Trunc(v) {
			graph.Fail(op, nil, "%v is out of the range of %v", v, d)
		}
	}
	return x
}

// preferred returns the type that the operand would have by itself.
func (o operand) preferred() graph.DType {
	switch {
	case o.weight > 0 || o.dtype == graph.Bool:
		return o.dtype
	case o.dtype.IsFloat():
		return graph.Float32
	}
	return graph.Int64
}

// resultType returns the type in which an op on a and b computes.
func resultType(a, b operand) graph.DType {
	if a.weight < b.weight {
		a, b = b, a
	}
	if a.weight > b.weight && kind(a.dtype) >= kind(b.dtype) {
		return a.dtype
	}
	return promote(a.preferred(), b.preferred())
}

// promote returns the smallest type that holds the values of both a and b, as far as one does.
func promote(a, b graph.DType) graph.DType {
	low, high := min(a, b), max(a, b)
	switch {
	case low == graph.Float16 && high == graph.BFloat16:
		return graph.Float32
	case low.IsUnsigned() && high.IsInteger() && !high.IsUnsigned():
		for high != graph.Int64 && high.Size() <= low.Size() {
			high++
		}
	}
	return high
}

func kind(d graph.DType) int {
	if d.IsFloat() {
		return 2
	}
	return flag(d.IsInteger())
}

// floating returns d if it is a float type, and the default one if not.
func floating(d graph.DType) graph.DType {
	if d.IsFloat() {
		return d
	}
	return graph.Float32
}

// asFloat returns x, cast to the default float type unless it has one.
func asFloat(x graph.Tensor) graph.Tensor { return Cast(x, floating(x.DType())) }

// binary applies op to a and b, promoted to one type.
func binary(op *graph.Op, a, b operand) graph.Tensor {
	d := resultType(a, b)
	return op.Apply(nil, a.as(d), b.as(d))
}

// floatBinary is like binary, for an op that computes in floats whatever its operands.
func floatBinary(op *graph.Op, a, b operand) graph.Tensor {
	d := floating(resultType(a, b))
	return op.Apply(nil, a.as(d), b.as(d))
}

// number returns v as a scalar of the type of x.
func number(v float64, x graph.Tensor) graph.Tensor { return operandOf(v).as(x.DType()) }

var castOp *graph.Op

// Cast returns x with elements of type d. A float becomes an integer by dropping its fraction.
// Go has no 16-bit floats, so Cast is also how tensors of those types are made and read.
func Cast(x graph.Tensor, d graph.DType) graph.Tensor {
	if x.DType() == d {
		return x
	}
	return castOp.Apply([]int{int(d)}, x)
}

func init() {
	castOp = primitive("Cast", backends.Cast,
		func(attr []int, in []graph.Type) (graph.Type, error) {
			return graph.Type{DType: graph.DType(attr[0]), Shape: in[0].Shape}, nil
		},
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor { return Cast(dy, n.In(0).DType()) })
}

// atLeastFloat32 returns x as float32 if it is a 16-bit float, which a chain of primitives would
// round too often.
func atLeastFloat32(x graph.Tensor) graph.Tensor {
	if d := x.DType(); d != d.Wide() {
		return Cast(x, d.Wide())
	}
	return x
}

// countType returns the integer type in which to count to n beside elements of type d. It is as
// wide as they are if it can be, so that one loop does it all.
func countType(d graph.DType, n int) graph.DType {
	if d.Size() == 8 || n >= math.MaxInt32 {
		return graph.Int64
	}
	return graph.Int32
}

// joint returns an operand that counts in promotion as a and b do together.
func joint(a, b operand) operand {
	return operand{dtype: resultType(a, b), weight: max(a.weight, b.weight)}
}
