package opcases

import (
	"fmt"
	"strings"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

type reducer = func(T, ...int) T

func init() {
	norm := func(f func(T, float64, ...int) T, p float64) reducer {
		return func(x T, axes ...int) T { return f(x, p, axes...) }
	}
	withNaN := literal(2, nan, 7, nan, inf, -inf, 7, -inf).shaped(2, 4)
	for _, op := range []struct {
		name, torch string // a call that lacks its last arguments
		f, keep     reducer
		x           distribution
		empty       bool
	}{
		{"Var", "x[0].var(", ops.Var, ops.VarKeep, normal, true},
		{"BiasedVar", "x[0].var(correction=0, ", ops.BiasedVar, ops.BiasedVarKeep, normal, true},
		{"Std", "x[0].std(", ops.Std, ops.StdKeep, normal, true},
		{"Any", "x[0].any(", ops.Any, ops.AnyKeep, bools, true},
		{"All", "x[0].all(", ops.All, ops.AllKeep, bools, true},
		{"ArgMin", "x[0].argmin(", ops.ArgMin, ops.ArgMinKeep, distinct, false},
		{"Norm", "torch.linalg.vector_norm(x[0], 2, ", norm(ops.Norm, 2), norm(ops.NormKeep, 2), normal, true},
	} {
		group("statistics",
			timed(op.name, with(op.f), op.torch+")", vectors(op.x)),
			timed(op.name+"/rows", with(op.f, -1), op.torch+"dim=-1)", matrices(op.x)),
			row(op.name+"/keep", with(op.keep, 1), op.torch+"dim=1, keepdim=True)", op.x(2, 3, 2)),
			row(op.name+"/scalar", with(op.f, 0), op.torch+"dim=0)", op.x()).noGradient(),
			row(op.name+"/no rows", with(op.f, 1), op.torch+"dim=1)", op.x(0, 3)),
			row(op.name+"/special", with(op.f, 1), op.torch+"dim=1)", withNaN).noGradient(),
		)
		if op.empty {
			group("statistics",
				row(op.name+"/empty", with(op.f, 1), op.torch+"dim=1)", op.x(2, 0)).kink(),
				row(op.name+"/two axes", with(op.f, 2, 0), op.torch+"dim=(0, 2))", op.x(2, 3, 2)),
			)
		}
	}
	for _, p := range []float64{-inf, -1, 0.5, 1, 2, 3, inf} {
		torch := fmt.Sprintf("torch.linalg.vector_norm(x[0], float('%v'), 1)", p)
		group("statistics",
			row(fmt.Sprint("Norm/", p), with(norm(ops.Norm, p), 1), torch, distinct(2, 5)),
			row(fmt.Sprint("Norm/zeros ", p), with(norm(ops.Norm, p), 1), torch, literal(0, 0, 0, 0, -2, 2).shaped(2, 3)).kink(),
		)
	}
	group("statistics",
		row("Norm/0", with(norm(ops.Norm, 0)), "torch.linalg.vector_norm(x[0], 0)", literal(0, 2, -inf)).noGradient(),
		row("Std/constant", with(ops.Std), "x[0].std()", literal(2, 2, 2)).kink(),
		row("Var/far from zero", with(ops.Var), "x[0].var()", literal(30000, 30001, 30002, 30005)).noHalf().kink(),
		row("ArgMax/keep", with(ops.ArgMaxKeep, 0), "x[0].argmax(0, True)", distinct(3, 2)),
	)
	for _, op := range []struct {
		name string
		f    func(T, int) T
	}{{"CumSum", ops.CumSum}, {"CumProd", ops.CumProd}} {
		name, f := op.name, op.f
		torch, x := "x[0]."+strings.ToLower(name), between(0.98, 1.02)
		group("statistics",
			timed(name, along(f, -1), torch+"(-1)", matrices(x)),
			timed(name+"/columns", along(f, 0), torch+"(0)", matrices(x)),
			row(name+"/middle", along(f, 1), torch+"(1)", normal(2, 3, 2)),
			row(name+"/scalar", along(f, 0), torch+"(0)", normal()),
			row(name+"/empty", along(f, 1), torch+"(1)", normal(2, 0)),
			row(name+"/bools", along(f, 0), torch+"(0)", bools(5)),
			row(name+"/integers", along(f, 0), torch+"(0)", integers(50, 99)(5).as(graph.Int8)),
			row(name+"/special", along(f, 1), torch+"(1)", withNaN).noGradient(),
			row(name+"/zeros", along(f, 1), torch+"(1)", literal(2, 0, 3, 4, 5, 2, 0, 3, 0, 5, 0, 0, 2, 0, 3).shaped(3, 5)),
		)
	}
	sorted := func(axis int, order ops.Order) func(T) (T, T) {
		return func(x T) (T, T) { return ops.Sort(x, axis, order) }
	}
	top := func(k, axis int, order ops.Order) func(T) (T, T) {
		return func(x T) (T, T) { return ops.TopK(x, k, axis, order) }
	}
	largest := func(x T) (T, T) { return ops.MaxWithIndex(x, -1) }
	smallest := func(x T) (T, T) { return ops.MinWithIndex(x, 0) }
	const up, down = "x[0].sort(dim=-1, stable=True)", "x[0].sort(dim=-1, stable=True, descending=True)"
	group("statistics",
		timed("Sort", sorted(-1, ops.Ascending), up, matrices(distinct)),
		timed("ArgSort", func(x T) T { return ops.ArgSort(x, 0, ops.Descending) }, down+"[1]", vectors(distinct)),
		row("Sort/middle", sorted(1, ops.Ascending), "x[0].sort(1)", distinct(2, 3, 2)),
		row("Sort/special", sorted(-1, ops.Ascending), up, withNaN).kink(),
		row("Sort/special descending", sorted(-1, ops.Descending), down, withNaN).kink(),
		row("Sort/ties", sorted(-1, ops.Descending), down, integers(-2, 2)(19).as(graph.Int8)),
		row("Sort/unsigned", sorted(-1, ops.Ascending), up, below(256)(9).as(graph.Uint8)),
		row("Sort/bools", sorted(-1, ops.Ascending), up, bools(9)),
		row("Sort/scalar", sorted(-1, ops.Ascending), up, normal()),
		row("Sort/empty", sorted(-1, ops.Ascending), up, normal(2, 0)),
		timed("TopK", top(5, -1, ops.Descending), "x[0].topk(5)", matrices(distinct)),
		row("TopK/smallest", top(2, 0, ops.Ascending), "x[0].topk(2, 0, False)", distinct(5, 2)),
		row("TopK/none", top(0, 0, ops.Descending), "x[0].topk(0)", distinct(3)),
		row("TopK/scalar", top(1, 0, ops.Descending), "x[0].topk(1)", normal()),
		timed("MaxWithIndex", largest, "x[0].max(-1)", matrices(distinct)),
		timed("MinWithIndex", smallest, "x[0].min(0)", matrices(distinct)),
		row("MaxWithIndex/tie", largest, "x[0].max(-1)", literal(3, 1, 3)).kink(),
		row("MaxWithIndex/scalar", largest, "x[0].max(-1)", normal()),
		row("MinWithIndex/special", smallest, "x[0].min(0)", withNaN).kink(),
	)
}
