package opcases_test

import (
	"reflect"
	"runtime"
	"strings"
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
	for _, op := range graph.Ops() {
		def := op.Def()
		switch shape, expand := def.Shape, def.Expand; {
		case inOps(shape):
			unused[def.Name] = true
			def.Shape = func(attr []int, in []graph.Type) ([]graph.Type, error) {
				delete(unused, def.Name)
				return shape(attr, in)
			}
		case inOps(expand):
			unused[def.Name] = true
			def.Expand = func(attr []int, in []graph.Tensor) []graph.Tensor {
				delete(unused, def.Name)
				return expand(attr, in)
			}
		}
	}
}

func inOps(f any) bool {
	return strings.Contains(runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name(), "/tapir/ops.")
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
