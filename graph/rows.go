package graph

// Contiguous returns a plain tensor equal to x, whose elements lie end to end in row-major order.
// It copies only if those of x do not. The result is a constant to any gradient.
func (x Tensor) Contiguous() Tensor { return x.rowMajor("Contiguous") }

// CopyRows returns a plain tensor with these entries along the first axis of x. It is a copy in
// host memory, for making batches, and a constant to any gradient. To take rows often from a view,
// make it [Tensor.Contiguous] first.
func (x Tensor) CopyRows(rows []int) Tensor {
	if x.Rank() == 0 {
		Fail("CopyRows", []Tensor{x}, "a scalar has no rows")
	}
	x = x.rowMajor("CopyRows")
	l, err := denseLayout(x.DType(), append(append(make([]int, 0, 8), len(rows)), x.layout.Shape[1:]...))
	if err != nil {
		Fail("CopyRows", []Tensor{x}, "%w", err)
	}
	result, size := allocate(l), l.strides[0]*l.DType.Size()
	for i, row := range rows {
		if row < 0 || row >= x.Dim(0) {
			Fail("CopyRows", []Tensor{x}, "row %d is out of range", row)
		}
		copy(result.bytes()[i*size:], x.bytes()[row*size:][:size])
	}
	return result
}
