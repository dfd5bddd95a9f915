package graph

import "github.com/tapir/tapir/internal/align"

// FromBytes returns a tensor of type t with a copy of data, which is laid out as by [Tensor.Bytes].
// It is for readers of files, which learn the element type at run time.
func FromBytes(t Type, data []byte) Tensor {
	x := allocate(layoutOfBytes("FromBytes", t, data, nil))
	align.Copy(x.bytes(), data)
	return x
}

// Bytes returns a copy of x's elements in row-major order, each in the machine's byte order.
func (x Tensor) Bytes() []byte {
	x = x.rowMajor("Bytes")
	data := memoryFor(x.layout, x.layout.DType)
	align.Copy(data, x.bytes())
	return data
}
