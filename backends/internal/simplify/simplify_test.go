package simplify_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/simplify"
)

func node(op backends.Primitive, in ...int) backends.Node {
	return backends.Node{Type: backends.Type{DType: backends.Bool, Shape: []int{2, 2}}, Op: op, In: in}
}

func TestWhatIsKept(t *testing.T) {
	flip := func(axis int) backends.Node {
		n := node(backends.Flip, 0)
		n.Attr = []int{axis}
		return n
	}
	p := &backends.Program{Outputs: []int{4, 5}, Nodes: []backends.Node{
		node(backends.Input), node(backends.Input), // an unused input keeps its place among the inputs
		node(backends.Not, 0), node(backends.Require, 2), // a check runs though nothing uses it
		flip(0), flip(1), // attributes tell nodes apart
		node(backends.And, 0, 1),
	}}
	q := simplify.Program(p)
	assert.Equal(t, p.Nodes[:6], q.Nodes[:6])
	assert.Zero(t, q.Nodes[6])
	assert.Equal(t, backends.And, p.Nodes[6].Op, "the original must not change")
}

// A cast to the same type does nothing, so the two negations are one.
func ExampleProgram() {
	p := simplify.Program(&backends.Program{
		Nodes:   []backends.Node{node(backends.Input), node(backends.Not, 0), node(backends.Cast, 0), node(backends.Not, 2)},
		Outputs: []int{1, 3},
	})
	fmt.Println(p.Outputs)
	// Output: [1 1]
}
