package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	layerNorm := func(axes int) func([]T) T {
		return func(x []T) T {
			return ops.LayerNorm(x[0], x[0].Shape()[x[0].Rank()-axes:], optional(x, 1), optional(x, 2), 1e-5)
		}
	}
	rmsNorm := func(x []T) T { return ops.RMSNorm(x[0], []int{x[0].Dim(-1)}, optional(x, 1), 1e-5) }
	groupNorm := func(groups int) func([]T) T {
		return func(x []T) T { return ops.GroupNorm(x[0], groups, optional(x, 1), optional(x, 2), 1e-5) }
	}
	batchNorm := func(x []T) T { return ops.BatchNorm(nil, x[0], nil, nil, optional(x, 1), optional(x, 2), 0.1, 1e-5) }
	rows := func(n int) in { s := side(n, 2); return in{normal(n/s, s), normal(s), normal(s)} }
	channels := func(n int) in { x := channelled(normal, n, 2); return in{x, normal(x.Shape[1]), normal(x.Shape[1])} }
	group("normalization",
		timed("LayerNorm", layerNorm(1), "F.layer_norm(x[0], x[1].shape, *x[1:])", rows),
		row("LayerNorm/two axes", layerNorm(2), "F.layer_norm(x[0], (3, 2), x[1])", normal(2, 3, 2), normal(3, 2)),
		row("LayerNorm/bias alone", func(x, b T) T { return ops.LayerNorm(x, []int{5}, T{}, b, 0.1) },
			"F.layer_norm(x[0], (5,), None, x[1], 0.1)", normal(5), normal(5)),
		row("LayerNorm/large mean", layerNorm(1), "F.layer_norm(x[0].double(), (4,)).to(x[0].dtype)",
			literal(30000, 30001, 30002, 30005)).noHalf().kink(),
		row("LayerNorm/no batch", layerNorm(1), "F.layer_norm(x[0], (3,), *x[1:])", normal(0, 3), normal(3), normal(3)),
		timed("RMSNorm", rmsNorm, "F.rms_norm(x[0], x[1].shape, x[1], 1e-5)", func(n int) in { return rows(n)[:2] }),
		row("RMSNorm/plain", rmsNorm, "F.rms_norm(x[0], (5,), eps=1e-5)", normal(2, 2, 5)),
		timed("GroupNorm", groupNorm(1), "F.group_norm(x[0], 1, *x[1:])", channels),
		row("GroupNorm/groups", groupNorm(2), "F.group_norm(x[0], 2, *x[1:])", normal(2, 6, 3), normal(6), normal(6)),
		row("GroupNorm/instance", groupNorm(2), "F.instance_norm(x[0])", normal(2, 2, 3, 2)),
		timed("BatchNorm", batchNorm, "F.batch_norm(x[0], None, None, *x[1:], training=True)", channels),
		row("BatchNorm/features", batchNorm, "F.batch_norm(x[0], None, None, training=True)", normal(5, 3)),
		row("BatchNorm/running", trackedBatchNorm, "(lambda s: [F.batch_norm(x[0], *s, training=True), *s])"+
			"([x[0].new_tensor([1, -2]), x[0].new_tensor([3, 4])])", normal(4, 2, 3)).noGradient().assigns(),
	)
}

// trackedBatchNorm returns a batch norm of two channels, and the running statistics that it leaves.
func trackedBatchNorm(x []T) []T {
	variable := func(values ...float64) *graph.Var { return graph.NewVar(ops.Cast(graph.New(values), x[0].DType())) }
	mean, variance := variable(1, -2), variable(3, 4)
	pass := func(t *graph.Tape) T { return ops.BatchNorm(t, x[0], mean, variance, T{}, T{}, 0.1, 1e-5) }
	if t := x[0].Tape(); t != nil {
		return []T{pass(t), t.Read(mean), t.Read(variance)}
	}
	y, err := graph.Run(pass, graph.Training())
	if err != nil {
		panic(err)
	}
	return []T{y, mean.Value(), variance.Value()}
}
