package autodiff

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// pullBackPooled is pullBack for a loss that covers the examples of all ranks of a team. The backward passes
// differentiate the sum of the ranks' copies, so each copy gets a share. What all ranks have collects from all.
func pullBackPooled(dst []graph.Tensor, y graph.Tensor, xs []graph.Tensor) []graph.Tensor {
	t, start := y.Tape(), len(dst)
	dst = pullBack(dst, []graph.Tensor{y}, []graph.Tensor{ops.Mul(ops.OnesLike(y), t.Team().Shard().Share())}, xs)
	for i, x := range xs {
		if grad := &dst[start+i]; grad.Defined() && !t.Splits(x) {
			*grad = t.Team().Sum(*grad)
		}
	}
	return dst
}
