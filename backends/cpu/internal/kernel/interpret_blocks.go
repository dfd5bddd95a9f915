package kernel

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
)

// This file has the interpreter's inner loops. The commonest are typed; the rest call the reference for each element.

type float interface{ float32 | float64 }

// A blockFunction applies an elementwise primitive to the first len(to) elements of its operands.
type blockFunction func(to []backends.Scalar, x, y, z *block)

func newBlockFunction(op backends.Primitive, operand, result backends.DType) (typed blockFunction) {
	switch {
	case op == backends.Where:
		return where
	case operand == backends.Float32:
		typed = floatFunction[float32](op)
	case operand == backends.Float64:
		typed = floatFunction[float64](op)
	}
	if typed != nil {
		return typed
	}
	f := reference.Elementwise(op, operand, result)
	return func(to []backends.Scalar, x, y, z *block) {
		for j := range to {
			to[j] = f(x[j], y[j], z[j])
		}
	}
}

func where(to []backends.Scalar, condition, ifTrue, ifFalse *block) {
	for j := range to {
		v, other := ifTrue[j], ifFalse[j]
		if condition[j] == 0 {
			v = other
		}
		to[j] = v
	}
}

// floatFunction returns nil if op has no typed loop. Each is small enough for the compiler to inline its body.
func floatFunction[T float](op backends.Primitive) blockFunction {
	type scalars = []backends.Scalar
	switch op {
	case backends.Add:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, b float64) T { return T(a + b) }) }
	case backends.Sub:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, b float64) T { return T(a - b) }) }
	case backends.Mul:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, b float64) T { return T(a * b) }) }
	case backends.Div:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, b float64) T { return T(a / b) }) }
	case backends.Max:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, b float64) T { return T(max(a, b)) }) }
	case backends.Neg:
		return func(to scalars, x, y, _ *block) { zip(to, x, y, func(a, _ float64) T { return T(-a) }) }
	}
	return nil
}

func zip[T float](to []backends.Scalar, x, y *block, f func(a, b float64) T) {
	for j := range to {
		to[j] = backends.FloatScalar(float64(f(x[j].Float(), y[j].Float())))
	}
}

// loadBlock reads elements of type d that lie stride apart, from the one at index at.
func loadBlock(to []backends.Scalar, d backends.DType, data []byte, at, stride int) {
	switch d {
	case backends.Float32:
		loadFloats(to, Elements[float32](data), at, stride)
	case backends.Float64:
		loadFloats(to, Elements[float64](data), at, stride)
	default:
		for j := range to {
			to[j] = d.Load(data, at+j*stride)
		}
	}
}

func loadFloats[T float](to []backends.Scalar, data []T, at, stride int) {
	for j := range to {
		to[j] = backends.FloatScalar(float64(data[at+j*stride]))
	}
}

// storeBlock is the reverse of loadBlock.
func storeBlock(from []backends.Scalar, d backends.DType, data []byte, at, stride int) {
	switch d {
	case backends.Float32:
		storeFloats(from, Elements[float32](data), at, stride)
	case backends.Float64:
		storeFloats(from, Elements[float64](data), at, stride)
	default:
		for j, v := range from {
			d.Store(data, at+j*stride, v)
		}
	}
}

func storeFloats[T float](from []backends.Scalar, data []T, at, stride int) {
	for j, v := range from {
		data[at+j*stride] = T(v.Float())
	}
}
