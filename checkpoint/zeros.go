package checkpoint

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A state has room for what is not there yet, such as accumulated gradients. To keep that out of the
// file, a tensor of a state that is all zeros is stored with no elements: shape [3 4] becomes [0 3 4].

func storedZerosShape(x graph.Tensor) []int { return append([]int{0}, x.Shape()...) }

// packZeros returns x as it is stored.
func packZeros(x graph.Tensor) graph.Tensor {
	if x.Len() <= 1 || slices.Max(x.Bytes()) != 0 {
		return x
	}
	return ops.Zeros(x.DType(), storedZerosShape(x)...)
}

// unpackZeros undoes packZeros for a tensor that should have the shape of like.
func unpackZeros(stored, like graph.Tensor) graph.Tensor {
	if !slices.Equal(stored.Shape(), storedZerosShape(like)) {
		return stored
	}
	return ops.Zeros(stored.DType(), like.Shape()...)
}
