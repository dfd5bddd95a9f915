package graph

import (
	"reflect"
	"slices"

	"gorgonia.org/tensor"

	"github.com/tapir/tapir/internal/align"
)

var denseTypes = map[DType]tensor.Dtype{
	Bool: tensor.Bool, Float32: tensor.Float32, Float64: tensor.Float64,
	Int8: tensor.Int8, Int16: tensor.Int16, Int32: tensor.Int32, Int64: tensor.Int64,
	Uint8: tensor.Uint8, Uint16: tensor.Uint16, Uint32: tensor.Uint32, Uint64: tensor.Uint64,
}

// FromDense returns a tensor with a copy of a Gorgonia tensor, which may be a view or column-major.
// Gorgonia's Int and Uint become [Int64] and [Uint64].
func FromDense(d *tensor.Dense) Tensor {
	view, meant := viewOfDense("FromDense", d)
	packed := view.rowMajor("FromDense")
	l, err := denseLayout(meant, view.layout.Shape)
	if err != nil {
		Fail("FromDense", nil, "%w", err)
	}
	if packed.data != view.data && meant == view.DType() {
		return packed
	}
	x := allocate(l)
	convert(x.bytes(), meant, packed.bytes()[:packed.layout.Bytes()], packed.DType())
	return x
}

// WrapDense is like [FromDense], but uses the memory of d, on the terms of [Wrap].
func WrapDense(d *tensor.Dense) Tensor {
	view, meant := viewOfDense("WrapDense", d)
	if meant != view.DType() {
		Fail("WrapDense", nil, "%v is %v on this machine, and a tensor needs %v: use FromDense", d.Dtype(), view.DType(), meant)
	}
	return view
}

// Dense returns a row-major Gorgonia tensor with a copy of x. Gorgonia has no 16-bit floats.
func (x Tensor) Dense() *tensor.Dense {
	packed := x.rowMajor("Dense")
	memory := memoryFor(packed.layout, packed.layout.DType)
	align.Copy(memory, packed.bytes())
	return denseOver("Dense", packed, memory)
}

// SharedDense is like [Tensor.Dense], but uses the memory of x, on the terms of [Wrap]. It fails
// unless the elements lie end to end in row-major order, which those of a view may not. It also
// fails for a tensor made by [Scalar], which has no memory.
func (x Tensor) SharedDense() *tensor.Dense {
	if x = x.plain("SharedDense"); x.data == nil {
		Fail("SharedDense", []Tensor{x}, "the scalar is held by value, and has no memory to share: use Dense")
	}
	if x.layout != x.layout.dense {
		Fail("SharedDense", []Tensor{x}, "the tensor is a view with strides %v, not row-major: use Dense", x.layout.strides)
	}

	return denseOver("SharedDense", x, x.data.expose()[x.word:][:x.layout.Bytes()])
}

// denseOver returns a Gorgonia tensor of the type of x, whose elements are in memory.
func denseOver(op string, x Tensor, memory []byte) *tensor.Dense {
	dtype, ok := denseTypes[x.DType()]
	if !ok {
		Fail(op, []Tensor{x}, "Gorgonia has no %v: cast the tensor first", x.DType())
	}
	// WithBacking would hold the memory by a uintptr for a moment, which the garbage collector cannot see.
	return tensor.NewDense(dtype, x.Shape(), func(t tensor.Tensor) {
		d := t.(*tensor.Dense)
		d.SetShape(x.Shape()...)
		d.Raw = memory[:len(memory):len(memory)]
	})
}

// viewOfDense returns a tensor in the memory of d, and the element type that d stands for.
func viewOfDense(op string, d *tensor.Dense) (view Tensor, meant DType) {
	if d == nil || d.Dtype().Type == nil {
		Fail(op, nil, "the Dense is nil, or has no element type")
	}
	kind := d.Dtype().Kind()
	if int(kind) >= len(dtypeOfKind) || dtypeOfKind[kind] == Bool && kind != reflect.Bool {
		Fail(op, nil, "a tensor cannot have %v elements", d.Dtype())
	}
	if !d.IsNativelyAccessible() {
		Fail(op, nil, "the Dense is not in host memory")
	}
	if slices.Contains(d.Mask(), true) {
		Fail(op, nil, "the Dense has masked elements: fill them first")
	}
	meant, stored := dtypesOfType(d.Dtype().Type)
	l, err := denseLayout(stored, d.Shape())
	if err != nil {
		Fail(op, nil, "%w", err)
	}
	strides, ok := stridesOfDense(d, len(d.Raw)/stored.Size())
	if !ok {
		Fail(op, nil, "the Dense's shape %v and strides %v do not fit its %d bytes", l.Shape, d.Strides(), len(d.Raw))
	}
	return Tensor{layout: l.withStrides(strides), data: wrap(d.Raw)}, meant
}

// stridesOfDense returns one stride for each axis of d, and whether they stay within count elements.
func stridesOfDense(d *tensor.Dense, count int) (strides []int, ok bool) {
	shape, given := d.Shape(), d.Strides()
	strides = make([]int, len(shape))
	if slices.Contains(shape, 0) {
		return strides, true
	}
	for axis, size := range shape {
		switch {
		case size == 1:
			continue
		case len(given) == len(shape):
			strides[axis] = given[axis]
		case len(given) == 1 && shape.IsVector(): // a column-major row or column has one stride
			strides[axis] = given[0]
		default:
			return nil, false
		}
	}
	return strides, stridesFit(shape, strides, count)
}
