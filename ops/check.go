package ops

import (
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
