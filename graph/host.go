package graph

import (
	"slices"
	"unsafe"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/align"
)

// New returns a tensor with a copy of data, in row-major order. With no shape it is a vector.
func New[T Element](data []T, shape ...int) Tensor {
	meant, stored := dtypesOf[T]()
	x := allocate(layoutOfData("New", meant, len(data), shape))
	convert(x.bytes(), meant, bytesOf(data), stored)
	return x
}

// Wrap is like [New], but uses the memory of data. Tapir never writes to it; a write of yours
// changes the tensor and its views, so make none while a pass is using them.
func Wrap[T Element](data []T, shape ...int) Tensor {
	meant, stored := dtypesOf[T]()
	if meant != stored {
		Fail("Wrap", nil, "%T has %v elements on this machine, and a tensor needs %v", data, stored, meant)
	}
	return Tensor{layout: layoutOfData("Wrap", meant, len(data), shape), data: wrap(bytesOf(data))}
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](v T) Tensor {
	meant, stored := dtypesOf[T]()
	return ScalarOf(meant, meant.Convert(stored.Load(bytesOf([]T{v}), 0), stored))
}

// ScalarOf returns a tensor of rank 0 of any element type, for code that does not know the type
// when it is compiled. s is rounded to d.
func ScalarOf(d DType, s backends.Scalar) Tensor {
	if !d.Valid() {
		Fail("ScalarOf", nil, "%v is not an element type", d)
	}
	return Tensor{layout: scalarLayouts[d], word: uint64(d.Round(s))}
}

// Values returns a copy of x's elements in row-major order. T must be x's element type.
func Values[T Element](x Tensor) []T {
	meant, stored := dtypesOf[T]()
	if x.DType() != meant {
		Fail("Values", []Tensor{x}, "the elements are %v, not %v", x.DType(), meant)
	}
	from, to := x.rowMajor("Values").bytes()[:x.layout.Bytes()], memoryFor(x.layout, stored)
	convert(to, stored, from, meant)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(to))), x.Len())
}

// rowMajor returns a plain tensor equal to x whose elements lie end to end in storage.
func (x Tensor) rowMajor(op string) Tensor {
	switch x = x.plain(op); {
	case x.data == nil:
		stored := allocate(x.layout)
		x.layout.DType.Store(stored.bytes(), 0, backends.Scalar(x.word))
		return stored
	case x.layout != x.layout.dense:
		// Calling Op.Apply would make it recursive, and the compiler would then put its result on the heap.
		in := []Tensor{x}
		return signatureOf(copyOp, nil, in, true).run(nil, in)[0]
	}
	return x
}

var copyOp = Register(OpDef{
	Name:      "Copy",
	Primitive: backends.Cast,
	Shape:     func(_ []int, in []Type) ([]Type, error) { return in, nil },
})

func layoutOfData(op string, d DType, count int, shape []int) *layout {
	if len(shape) == 0 {
		shape = []int{count}
	}
	l, err := denseLayout(d, shape)
	if err != nil {
		Fail(op, nil, "%w", err)
	}
	if l.len != count {
		Fail(op, nil, "shape %v holds %d elements, and the data has %d", slices.Clone(shape), l.len, count)
	}
	return l
}

// allocate returns a tensor whose elements the caller must fill before anyone else sees it.
func allocate(l *layout) Tensor {
	return Tensor{layout: l, data: &storage{bytes: memoryFor(l, l.DType)}}
}

func convert(dst []byte, to DType, src []byte, from DType) {
	if to == from {
		align.Copy(dst, src)
		return
	}
	for i := range len(src) / from.Size() {
		to.Store(dst, i, to.Convert(from.Load(src, i), from))
	}
}

func bytesOf[T Element](data []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*int(unsafe.Sizeof(element)))
}
