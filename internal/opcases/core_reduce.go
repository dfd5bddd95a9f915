package opcases

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	for _, op := range []struct {
		name, torch   string
		f, keep       func(T, ...int) T
		x             distribution
		empty, counts bool // whether it takes an empty axis, and integers
	}{
		{"Sum", "sum", ops.Sum, ops.SumKeep, normal, true, true},
		{"Mean", "mean", ops.Mean, ops.MeanKeep, normal, true, false},
		{"Prod", "prod", ops.Prod, ops.ProdKeep, between(0.98, 1.02), true, true},
		{"Max", "amax", ops.Max, ops.MaxKeep, distinct, false, true},
		{"Min", "amin", ops.Min, ops.MinKeep, distinct, false, true},
		{"LogSumExp", "logsumexp", ops.LogSumExp, ops.LogSumExpKeep, normal, true, true},
	} {
		over := func(axis int) string { return fmt.Sprintf("x[0].%s(%d)", op.torch, axis) }
		group("core_reduce",
			timed(op.name, with(op.f), over(0), vectors(op.x)),
			timed(op.name+"/rows", with(op.f, -1), over(-1), matrices(op.x)),
			timed(op.name+"/columns", with(op.f, 0), over(0), matrices(op.x)),
			row(op.name+"/two axes", with(op.f, -1, 0), over(2)+"."+op.torch+"(0)", op.x(2, 3, 5)),
			row(op.name+"/keep", with(op.keep, 1), over(1)+"[:, None]", op.x(2, 3, 2)),
			row(op.name+"/beside size 1", with(op.f, 3), over(3), op.x(1, 2, 1, 2)),
			row(op.name+"/scalar", with(op.f, -1), over(-1), op.x()),
			row(op.name+"/no rows", with(op.f, 1), over(1), op.x(0, 3)),
			row(op.name+"/special", with(op.f, 1), over(1), literal(1, nan, inf, 2, -inf, -inf, inf, -inf).shaped(4, 2)).noGradient(),
		)
		if op.empty {
			group("core_reduce", row(op.name+"/empty", with(op.f, 1), over(1), op.x(2, 0)).kink())
		}
		if op.counts {
			group("core_reduce",
				row(op.name+"/integers", with(op.f, 1), over(1), integers(-9, 9)(2, 5).as(graph.Int8)),
				row(op.name+"/bools", with(op.f, 1), over(1), bools(7, 2)),
			)
		}
	}
	group("core_reduce",
		row("Max/tie", with(ops.Max, 0), "x[0].amax(0)", literal(3, 1, 3)).kink(),
		row("Min/tie", with(ops.Min, 0), "x[0].amin(0)", literal(1, 1, 3, 1)).kink(),
		row("Prod/zeros", with(ops.Prod, 1), "x[0].prod(1)", literal(2, 3, 4, 0, 3, 4, 0, 0, 4, 0, 0, 0).shaped(4, 3)),
		row("LogSumExp/large", with(ops.LogSumExp), "x[0].logsumexp(0)", literal(100, -inf, 99)).kink(),
		timed("ArgMax", with(ops.ArgMax), "x[0].argmax()", vectors(distinct)),
		timed("ArgMax/rows", with(ops.ArgMax, -1), "x[0].argmax(-1)", matrices(distinct)),
		row("ArgMax/all axes", with(ops.ArgMax), "x[0].argmax()", distinct(2, 3, 4)),
		row("ArgMax/NaN", with(ops.ArgMax), "x[0].argmax()", literal(2, nan, 7, nan)),
		row("ArgMax/ties", with(ops.ArgMax, 0), "x[0].argmax(0)", below(2)(4, 9)),
		row("ArgMax/scalar", with(ops.ArgMax), "x[0].argmax()", normal()),
		row("SumTo", with(ops.SumTo, 3, 1), "x[0].sum_to_size(3, 1)", normal(2, 3, 4)),
		row("SumTo/empty", with(ops.SumTo, 1), "x[0].sum_to_size(1)", normal(2, 0)),
	)
}
