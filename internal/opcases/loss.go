package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	// A third input is the loss's weights.
	loss := func(f func(x, y T, options ...ops.Option) T, options ...ops.Option) func([]T) T {
		return func(x []T) T {
			if len(x) > 2 {
				return f(x[0], x[1], append(options, ops.Weights(x[2]))...)
			}
			return f(x[0], x[1], options...)
		}
	}
	huber := func(x, y T, options ...ops.Option) T { return ops.Huber(x, y, 0.75, options...) }
	dice := func(x, y T, options ...ops.Option) T { return ops.Dice(x, y, 1, options...) }
	const torchDice = "(1 - (2 * (x[0] * x[1]).sum((2, 3)) + 1) / ((x[0] + x[1]).sum((2, 3)) + 1))"
	unit, sum, none := between(0.1, 0.9), ops.SumReduction(), ops.NoReduction()
	group("loss",
		row("MSE/sum", loss(ops.MSE, sum), "F.mse_loss(*x, reduction='sum')", normal(2, 3), normal(2, 3)),
		row("MSE/empty", loss(ops.MSE), "F.mse_loss(*x)", normal(0, 3), normal(0, 3)).kink(),
		timed("L1", loss(ops.L1), "F.l1_loss(*x)", vectors(normal, normal)),
		row("L1/equal", loss(ops.L1, none), "F.l1_loss(*x, reduction='none')", literal(1, 2), literal(1, 3)).kink(),
		timed("Huber", loss(huber), "F.huber_loss(*x, delta=0.75)", vectors(normal, normal)),
		row("Huber/edges", loss(huber, none), "F.huber_loss(*x, 'none', 0.75)",
			literal(0, 0.75, -0.75, inf), literal(0, 0, 0, 0)).kink(),
		row("BCEWithLogits/weights", func(x []T) T { return loss(ops.BCEWithLogits, none, ops.PositiveWeights(x[3]))(x) },
			"F.binary_cross_entropy_with_logits(*x[:3], pos_weight=x[3], reduction='none')",
			normal(2, 3), unit(2, 3), positive(2, 1).fixed(), positive(3).fixed()),
		row("BCEWithLogits/positive weights", func(x []T) T { return ops.BCEWithLogits(x[0], x[1], ops.PositiveWeights(x[2])) },
			"F.binary_cross_entropy_with_logits(*x[:2], pos_weight=x[2])", normal(2, 3), unit(2, 3), positive(3).fixed()),
		timed("KLDiv", loss(ops.KLDiv, ops.BatchMeanReduction()), "F.kl_div(*x, reduction='batchmean')", matrices(normal, unit)),
		row("KLDiv/zero target", loss(ops.KLDiv, sum), "F.kl_div(*x, reduction='sum')", normal(3), literal(0, 0.25, 0.75).fixed()),
		row("KLDiv/log target", loss(ops.KLDiv, none, ops.LogTarget()),
			"F.kl_div(*x, reduction='none', log_target=True)", normal(5), normal(5)),
		timed("Dice", loss(dice), torchDice+".mean()", func(n int) in { x := channelled(unit, n, 2); return in{x, x} }),
		row("Dice/each", loss(dice, none), torchDice, unit(2, 3, 2, 2), unit(2, 3, 2, 2)),
	)

	labels, weights := literal(1, -100, 0, 2).as(graph.Int64), positive(3).fixed()
	smooth := ops.LabelSmoothing(0.2)
	group("class_loss",
		row("CrossEntropy/weights", loss(ops.CrossEntropy), "F.cross_entropy(*x)",
			literal(1, 2, 3, 0, 0, 1).shaped(3, 2), literal(1, -100, 0).as(graph.Int64), literal(1, 3).fixed()),
		row("CrossEntropy/ignored class", loss(ops.CrossEntropy, ops.IgnoreIndex(1), none),
			"F.cross_entropy(*x, ignore_index=1, reduction='none')", normal(2, 3, 2, 2), below(3)(2, 2, 2), weights),
		row("CrossEntropy/smoothing", loss(ops.CrossEntropy, smooth, sum),
			"F.cross_entropy(*x, label_smoothing=0.2, reduction='sum')", normal(4, 3), labels),
		row("CrossEntropy/smoothing and weights", loss(ops.CrossEntropy, smooth),
			"F.cross_entropy(*x, label_smoothing=0.2)", normal(4, 3), labels, weights),
		row("CrossEntropy/no batch", loss(ops.CrossEntropy, sum), "F.cross_entropy(*x, reduction='sum')", normal(0, 3), below(3)(0)),
		timed("CrossEntropy/probabilities", loss(ops.CrossEntropy), "F.cross_entropy(*x)", matrices(normal, unit)),
		row("CrossEntropy/probabilities of pixels", loss(ops.CrossEntropy, smooth),
			"F.cross_entropy(*x, label_smoothing=0.2)", normal(2, 3, 2), unit(2, 3, 2), weights),
		row("CrossEntropy/probabilities of one example", loss(ops.CrossEntropy, none),
			"F.cross_entropy(*x, reduction='none')", normal(3), unit(3)),
		timed("NLL", loss(ops.NLL), "F.nll_loss(*x)", func(n int) in { s := side(n, 2); return in{normal(n/s, s), below(s)(n / s)} }),
		row("NLL/weights", loss(ops.NLL), "F.nll_loss(*x)", normal(4, 3), labels, weights),
		row("NLL/pixels", loss(ops.NLL, none), "F.nll_loss(*x, reduction='none')", normal(2, 3, 2), below(3)(2, 2)),
	)
}
