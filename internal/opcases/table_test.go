package opcases_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/internal/optest"
)

// unused holds the ops of package ops that have not been applied. An op is noticed only the first
// time that it meets given operand types, so no other test in this package may apply one.
var unused = map[string]bool{}

func init() {
	for _, op := range optest.Ops() {
		def := op.Def()
		unused[def.Name] = true
		switch shape, expand := def.Shape, def.Expand; {
		case shape != nil:
			def.Shape = func(attr []int, in []graph.Type) ([]graph.Type, error) {
				delete(unused, def.Name)
				return shape(attr, in)
			}
		default:
			def.Expand = func(attr []int, in []graph.Tensor) []graph.Tensor {
				delete(unused, def.Name)
				return expand(attr, in)
			}
		}
	}
}

func TestEveryOpHasARow(t *testing.T) {
	for _, group := range opcases.Groups() {
		for _, c := range opcases.Cases(group) {
			t.Run(c.Name, func(t *testing.T) { optest.Exercise(t, c) })
		}
	}
	assert.Empty(t, unused, "these ops are exercised by no row")
}

func TestNamesAreDistinct(t *testing.T) {
	for _, group := range opcases.Groups() {
		seen := map[string]bool{}
		for _, c := range opcases.Cases(group) {
			assert.False(t, seen[c.Name], "two rows are named %s", c.Name)
			seen[c.Name] = true
		}
	}
}
