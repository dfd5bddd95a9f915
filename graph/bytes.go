package graph

import (
	"bytes"
	"slices"
)

// FromBytes returns a tensor of type t with a copy of data, which is laid out as by [Tensor.Bytes].
// It is for readers of files, which learn the element type at run time.
func FromBytes(t Type, data []byte) Tensor {
	if !t.DType.Valid() {
		Fail("FromBytes", nil, "%v is not an element type", t.DType)
	}
	l, err := denseLayout(t.DType, t.Shape)
	if err != nil {
		Fail("FromBytes", nil, "%w", err)
	}
	if size := l.len * t.DType.Size(); size != len(data) {
		Fail("FromBytes", nil, "%v takes %d bytes, and the data has %d", t, size, len(data))
	}
	if t.DType == Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		Fail("FromBytes", nil, "a bool is neither 0 nor 1")
	}
	x := allocate(l)
	copy(x.bytes(), data)
	return x
}

// Bytes returns a copy of x's elements in row-major order, each in the machine's byte order.
func (x Tensor) Bytes() []byte {
	x = x.rowMajor("Bytes")
	return bytes.Clone(x.bytes()[:x.layout.Bytes()])
}
