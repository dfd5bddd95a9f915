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

// CopyStack returns a plain tensor whose entries along a new first axis are xs, which have one type and
// shape. It is a copy in host memory that needs no plan, for making batches, and a constant to any gradient.
func CopyStack(xs []Tensor) Tensor {
	if len(xs) == 0 {
		Fail("CopyStack", nil, "there is nothing to join")
	}
	l, err := denseLayout(xs[0].DType(), append([]int{len(xs)}, xs[0].layout.Shape...))
	if err != nil {
		Fail("CopyStack", xs[:1], "%w", err)
	}
	result, size := allocate(l), xs[0].layout.Bytes()
	for i, x := range xs {
		if x.DType() != l.DType || !x.SameShape(xs[0]) {
			Fail("CopyStack", []Tensor{xs[0], x}, "the types or shapes differ")
		}
		copy(result.bytes()[i*size:], x.rowMajor("CopyStack").bytes()[:size])
	}
	return result
}
