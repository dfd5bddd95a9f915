package autodiff

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/backends"
)

func TestEveryPrimitiveHasABatchingRule(t *testing.T) {
	needNone := []backends.Primitive{backends.Input, backends.Constant, backends.Iota, backends.Call, backends.Result}
	for p := backends.Input; p <= backends.Result; p++ {
		assert.Equal(t, slices.Contains(needNone, p), batchingRuleOf(p) == nil, "primitive %d", p)
	}
}
