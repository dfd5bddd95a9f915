package ops

import (
	"fmt"

	"github.com/tapir/tapir/graph"
)

var maskedFillOp, maskedScatterOp, checkSourceOp *graph.Op

// MaskedFill returns x with v wherever the bool mask is true. The mask and x broadcast.
func MaskedFill[V Operand](x, mask graph.Tensor, v V) graph.Tensor {
	return maskedFillOp.Apply(nil, x, mask, operandOf(v).within("MaskedFill", x.DType()))
}

// MaskedScatter returns x with the next element of src wherever the bool mask is true, in
// row-major order. The mask and x broadcast. It is an error if src runs out.
func MaskedScatter(x, mask, src graph.Tensor) graph.Tensor {
	return maskedScatterOp.Apply(nil, x, mask, src)
}

// MaskedSelect returns the vector of the elements of x where the bool mask is true, in row-major
// order. The mask and x broadcast. If the mask is pending, this runs what has been recorded so far.
func MaskedSelect(x, mask graph.Tensor) graph.Tensor {
	shape, err := maskedShape(x, mask)
	if err != nil {
		graph.Fail("MaskedSelect", []graph.Tensor{x, mask}, "%w", err)
	}
	places := placesOfTrue(graph.Values[bool](Expand(mask, shape...)))
	return take(Flatten(Expand(x, shape...), 0), 0, graph.Wrap(places))
}

// Nonzero returns the int64 indices of the elements of x that are not zero, one row for each, in
// row-major order. If x is pending, this runs what has been recorded so far.
func Nonzero(x graph.Tensor) graph.Tensor {
	places, shape := placesOfTrue(graph.Values[bool](Cast(x, graph.Bool))), x.Shape()
	if len(shape) == 1 {
		return graph.Wrap(places, len(places), 1)
	}
	indices, index, previous := make([]int64, 0, len(places)*len(shape)), make([]int64, len(shape)), int64(0)
	for _, place := range places {
		// Adding the distance from the last place seldom carries, so it seldom divides.
		carry := place - previous
		for axis := len(shape) - 1; carry != 0; axis-- {
			sum, size := index[axis]+carry, int64(shape[axis])
			if index[axis], carry = sum, 0; sum >= size {
				index[axis], carry = sum%size, sum/size
			}
		}
		indices, previous = append(indices, index...), place
	}
	return graph.Wrap(indices, len(places), len(shape))
}

// placesOfTrue does not branch on the mask, whose elements a processor cannot predict.
func placesOfTrue(mask []bool) []int64 {
	n := 0
	for _, set := range mask {
		n += flag(set)
	}
	places := make([]int64, n+1)
	n = 0
	for i, set := range mask {
		places[n] = int64(i)
		n += flag(set)
	}
	return places[:n]
}

// maskedShape checks a mask, and returns the shape that it and x broadcast to.
func maskedShape(x, mask graph.Tensor) ([]int, error) {
	if mask.DType() != graph.Bool {
		return nil, fmt.Errorf("the mask is %v, not bool", mask.DType())
	}
	return broadcast(graph.Type{Shape: x.Shape()}, graph.Type{Shape: mask.Shape()})
}

func init() {
	maskedFillOp = composite("MaskedFill", func(_ []int, in []graph.Tensor) graph.Tensor {
		must(maskedShape(in[0], in[1]))
		return Where(in[1], in[2], in[0])
	}, nil)
	checkSourceOp = indexCheck("CheckSource", func(bounds []int, _ int64) error {
		return fmt.Errorf("the mask selects more than the %d elements of the source", bounds[1]-1)
	})
	maskedScatterOp = composite("MaskedScatter", func(_ []int, in []graph.Tensor) graph.Tensor {
		x, mask, src := in[0], in[1], in[2]
		domain(anyType).require(x, src)
		shape := must(maskedShape(x, mask))
		// Counting from 1 gives the places before the first true one an element to read.
		counts := checkSourceOp.Apply([]int{0, src.Len() + 1}, CumSum(Flatten(Expand(mask, shape...), 0), 0))
		return Where(mask, Reshape(take(Pad(Flatten(src, 0), 1, 0), 0, counts), shape...), x)
	}, nil)
}
