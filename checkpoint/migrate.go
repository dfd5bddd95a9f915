package checkpoint

import (
	"strings"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// migrate brings up to date what older files hold of a model with 16-bit parameters. An optimizer's state and a
// batch norm's statistics had 16 bits too, and there were no residuals.
func (p part) migrate(saved tensors, wanted map[string]graph.Type) {
	buffers := map[string]bool{}
	for _, v := range p.model.Vars {
		buffers[v.Path] = v.Buffer
	}
	for name, want := range wanted {
		switch x, found := saved[name]; {
		case !found && p.isStateful() && strings.HasSuffix(name, ".rounding_residual"):
			saved[name] = ops.Zeros(want.DType, want.Shape...)
		case found && (p.isStateful() || buffers[name]) && x.DType().Wide() == want.DType:
			saved[name] = ops.Cast(x, want.DType)
		}
	}
}
