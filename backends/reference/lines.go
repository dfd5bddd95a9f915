package reference

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/tapir/tapir/backends"
)

func gather(axis int, x, index, out Array) {
	out.fill(func(at []int) scalar {
		at[axis] = int(index.at(at))
		return x.at(at)
	})
}

func scatter(op backends.Primitive, axis int, x, index, src, out Array) {
	add := Elementwise(backends.Add, out.DType, out.DType)
	copy(out.Data, x.Data)
	for _, at := range indices(src.Shape) {
		v := src.at(at)
		if at[axis] = int(index.at(at)); op == backends.ScatterAdd {
			v = add(out.at(at), v, 0)
		}
		out.set(at, v)
	}
}

func argSort(axis int, descending bool, x, out Array) {
	whole := newArray(backends.Type{DType: out.DType, Shape: x.Shape})
	for line := range lines(x.Shape, axis) {
		order := make([]int, len(line))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(i, j int) int {
			if descending {
				i, j = j, i
			}
			return compare(x.DType, x.DType.Load(x.Data, line[i]), x.DType.Load(x.Data, line[j]))
		})
		for i, p := range line {
			whole.DType.Store(whole.Data, p, scalar(order[i]))
		}
	}
	out.fill(whole.at)
}

// compare orders two elements of type d, with NaN after all others.
func compare(d backends.DType, a, b scalar) int {
	switch {
	case d.IsUnsigned():
		return cmp.Compare(a, b)
	case !d.IsFloat():
		return cmp.Compare(int64(a), int64(b))
	case math.IsNaN(a.Float()) || math.IsNaN(b.Float()):
		return -cmp.Compare(a.Float(), b.Float())
	}
	return cmp.Compare(a.Float(), b.Float())
}

// accumulate stores each running total of the reduction op along an axis.
func accumulate(op backends.Primitive, axis int, x, out Array) {
	wide := TotalType(x.DType)
	combiner, identity := op.Combiner(wide)
	combine := Elementwise(combiner, wide, wide)
	for line := range lines(x.Shape, axis) {
		total := identity
		for _, p := range line {
			total = combine(total, x.DType.Load(x.Data, p), 0)
			out.DType.Store(out.Data, p, total)
		}
	}
}

// lines yields the row-major positions of the elements of each line along an axis of a shape.
func lines(shape []int, axis int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		line, stride := make([]int, shape[axis]), backends.RowMajor(shape)[axis]
		for p, index := range indices(shape) {
			if index[axis] != 0 {
				continue
			}
			for i := range line {
				line[i] = p + i*stride
			}
			if !yield(line) {
				return
			}
		}
	}
}
