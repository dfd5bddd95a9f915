package reference

import (
	"iter"
	"slices"

	"github.com/tapir/tapir/backends"
)

// An Array is a tensor in row-major order.
type Array struct {
	backends.Type
	Data []byte
}

func newArray(t backends.Type) Array { return Array{t, make([]byte, t.Bytes())} }

func readStrided(t backends.Type, data []byte, strides []int) Array {
	a := newArray(t)
	a.fill(func(index []int) backends.Scalar {
		offset := 0
		for axis, i := range index {
			offset += i * strides[axis]
		}
		return t.DType.Load(data, offset)
	})
	return a
}

// position returns the place of an element in row-major order. The index broadcasts: it may
// have more axes than the array, and any value along an axis of size 1.
func (a Array) position(index []int) int {
	index = index[len(index)-len(a.Shape):]
	p := 0
	for axis, size := range a.Shape {
		if size != 1 {
			p = p*size + index[axis]
		}
	}
	return p
}

func (a Array) at(index []int) backends.Scalar { return a.DType.Load(a.Data, a.position(index)) }

func (a Array) set(index []int, s backends.Scalar) { a.DType.Store(a.Data, a.position(index), s) }

// fill sets every element to f of its index.
func (a Array) fill(f func(index []int) backends.Scalar) {
	for p, index := range indices(a.Shape) {
		a.DType.Store(a.Data, p, f(index))
	}
}

// indices yields the position and index of every element of a shape, in row-major order.
// The index is a scratch copy, which the caller may change but not keep.
func indices(shape []int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		next, scratch := make([]int, len(shape)), make([]int, len(shape))
		for p := range (backends.Type{Shape: shape}).Len() {
			copy(scratch, next)
			if !yield(p, scratch) {
				return
			}
			for axis, size := range slices.Backward(shape) {
				if next[axis]++; next[axis] < size {
					break
				}
				next[axis] = 0
			}
		}
	}
}
