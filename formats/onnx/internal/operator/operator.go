// Package operator computes ONNX's operators with tapir's ops.
//
// An operator runs as the expansion of an op, once for given operand types, so it may allocate
// freely. It can read the operands that its Host lists, and any other that is plain.
package operator

import (
	"maps"
	"slices"

	"github.com/tapir/tapir/graph"
)

type tensor = graph.Tensor

// An Operator is one of ONNX's, in all its versions.
type Operator struct {
	// Apply returns the node's results, of which the caller may need only the first.
	Apply func(n *Node) []tensor
	// Host lists the operands whose values decide what is recorded, such as a shape.
	Host []int
}

var table = map[string]Operator{}

// Find returns the operator of the default domain with this name.
func Find(name string) (Operator, bool) {
	o, ok := table[name]
	return o, ok
}

// Names returns the names of the operators, sorted.
func Names() []string { return slices.Sorted(maps.Keys(table)) }

// define adds an operator with one result.
func define(name string, f func(n *Node) tensor, host ...int) {
	defineMany(name, func(n *Node) []tensor { return []tensor{f(n)} }, host...)
}

func defineMany(name string, f func(n *Node) []tensor, host ...int) { table[name] = Operator{f, host} }
