package ops

import (
	"errors"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

// indexCheck registers an op that returns its integer operand, and fails if an element lies
// outside the half-open range that its two attributes give.
func indexCheck(name string, explain func(bounds []int, value int64) error) *graph.Op {
	return graph.Register(graph.OpDef{
		Name: name, Primitive: backends.CheckIndex, Shape: shapeRule(sameType).general(), Explain: explain,
	})
}

// checkedIndex returns the integers index as int64, once check has found them in [0, size).
func checkedIndex(check *graph.Op, index graph.Tensor, size int) graph.Tensor {
	if !index.DType().IsInteger() {
		refuse("the indices are %v, not integers", index.DType())
	}
	if size == 0 && index.Len() > 0 {
		refuse("there are no elements to index")
	}
	return check.Apply([]int{0, size}, Cast(index, graph.Int64))
}

// requirement registers an op that has no result, and fails with this cause unless all of its
// bool operand is true.
func requirement(name, cause string) *graph.Op {
	return graph.Register(requirementDef(name, errors.New(cause)))
}

func requirementDef(name string, cause error) graph.OpDef {
	return graph.OpDef{
		Name:      name,
		Primitive: backends.Require,
		Shape:     func([]int, []graph.Type) ([]graph.Type, error) { return nil, nil },
		Explain:   func([]int, int64) error { return cause },
	}
}
