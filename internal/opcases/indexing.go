package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	read := func(f func(T, int, T) T, axis int) func(x, index T) T {
		return func(x, index T) T { return f(x, axis, index) }
	}
	write := func(f func(T, int, T, T) T, axis int) func(x, index, src T) T {
		return func(x, index, src T) T { return f(x, axis, index, src) }
	}
	square := func(inputs func(s int) in) func(n int) in { return func(n int) in { return inputs(side(n, 2)) } }
	group("indexing",
		timed("Gather", read(ops.Gather, 1), "x[0].gather(1, x[1])",
			square(func(s int) in { return in{normal(s, s), below(s)(s, s)} })),
		row("Gather/short index", read(ops.Gather, -2), "x[0].gather(-2, x[1])", normal(3, 2, 4), below(2)(2, 5, 3)),
		row("Gather/scalar", read(ops.Gather, 0), "x[0].gather(0, x[1])", normal(), below(1)()),
		row("Gather/empty", read(ops.Gather, 0), "x[0].gather(0, x[1])", normal(0, 2), below(1)(0, 2)),
		row("Gather/bools", read(ops.Gather, 0), "x[0].gather(0, x[1])", bools(5), below(5)(9)),
		timed("Scatter", write(ops.Scatter[T], 0), "x[0].scatter(0, x[1], x[2])", vectors(normal, permutation, normal)),
		row("Scatter/short index", write(ops.Scatter[T], 1), "x[0].scatter(1, x[1], x[2][:, :1, :2])",
			normal(3, 4, 3), permutation(2, 1, 2), normal(2, 2, 3)),
		row("Scatter/repeats", write(ops.Scatter[T], 0), "x[0].scatter(0, x[1][1:], x[2][1:])",
			normal(3), literal(1, 2, 1).as(graph.Int64), normal(3)),
		row("Scatter/number", func(x, index T) T { return ops.Scatter(x, -1, index, 2.5) }, "x[0].scatter(-1, x[1], 2.5)",
			normal(2, 5), below(5)(2, 3)),
		row("Scatter/scalar", write(ops.Scatter[T], 0), "x[0].scatter(0, x[1], x[2])", normal(), below(1)(), normal()),
		timed("ScatterAdd", write(ops.ScatterAdd[T], 1), "x[0].scatter_add(1, x[1], x[2])",
			square(func(s int) in { return in{normal(s, s), below(s)(s, s), normal(s, s)} })),
		row("ScatterAdd/columns", write(ops.ScatterAdd[T], 0), "x[0].scatter_add(0, x[1], x[2])",
			normal(2, 3), below(2)(5, 3), normal(5, 3)),
		row("ScatterAdd/integers", write(ops.ScatterAdd[T], 0), "x[0].scatter_add(0, x[1], x[2])",
			below(9)(3), below(3)(7), below(9)(7)),
		row("ScatterAdd/empty", write(ops.ScatterAdd[T], 0), "x[0].scatter_add(0, x[1], x[2])", normal(3), below(3)(0), normal(0)),
		timed("IndexSelect", read(ops.IndexSelect, 1), "x[0].index_select(1, x[1])",
			square(func(s int) in { return in{normal(s, s), below(s)(s)} })),
		row("IndexSelect/matrix", read(ops.IndexSelect, -2), "x[0][:, x[1]]", normal(2, 3, 2), below(3)(2, 2).as(graph.Int32)),
		row("IndexSelect/scalar", read(ops.IndexSelect, 0), "x[0][x[1]]", normal(3), below(3)()),
		row("IndexSelect/empty", read(ops.IndexSelect, 0), "x[0].index_select(0, x[1])", normal(3, 2), below(3)(0)),
		timed("IndexAdd", write(ops.IndexAdd, 0), "x[0].index_add(0, x[1], x[2])",
			square(func(s int) in { return in{normal(s, s), below(s)(s), normal(s, s)} })),
		timed("Embedding", ops.Embedding, "F.embedding(x[0], x[1])", square(func(s int) in { return in{below(s)(s), normal(s, s)} })),
		row("Embedding/batch", ops.Embedding, "F.embedding(x[0], x[1])", below(3)(2, 4), normal(3, 2)),
		timed("MaskedFill", func(x, mask T) T { return ops.MaskedFill(x, mask, -2) }, "x[0].masked_fill(x[1], -2)",
			vectors(normal, bools)),
		row("MaskedFill/tensor", ops.MaskedFill[T], "x[0].masked_fill(x[1], x[2])", normal(2, 5), bools(5), normal()),
		row("MaskedFill/keeps the type", func(x, mask T) T { return ops.MaskedFill(x, mask, 2.5) }, "x[0].masked_fill(x[1], 2.5)",
			below(9)(5), bools(5)),
		timed("MaskedSelect", ops.MaskedSelect, "x[0].masked_select(x[1])", vectors(normal, bools)),
		row("MaskedSelect/broadcast", ops.MaskedSelect, "x[0].masked_select(x[1])", normal(3, 1, 4), bools(2, 4)),
		row("MaskedSelect/none", ops.MaskedSelect, "x[0].masked_select(x[1])", normal(3), literal(0).as(graph.Bool)),
		row("MaskedSelect/scalar", ops.MaskedSelect, "x[0].masked_select(x[1])", normal(), literal(1).shaped().as(graph.Bool)),
		row("MaskedSelect/computed", func(x T) T { return ops.Exp(ops.MaskedSelect(ops.Sin(x), ops.Greater(x, 0))) },
			"x[0].sin()[x[0] > 0].exp()", normal(3, 3)),
		timed("MaskedScatter", ops.MaskedScatter, "x[0].masked_scatter(x[1], x[2])", vectors(normal, bools, normal)),
		row("MaskedScatter/broadcast", ops.MaskedScatter, "x[0].masked_scatter(x[1], x[2])", normal(2, 5), bools(5), normal(4, 3)),
		row("MaskedScatter/none", ops.MaskedScatter, "x[0].masked_scatter(x[1], x[2])",
			normal(3), literal(0).as(graph.Bool), normal(0)),
		timed("Nonzero", ops.Nonzero, "x[0].nonzero()", matrices(bools)),
		row("Nonzero/special", ops.Nonzero, "x[0].nonzero()", literal(0, nan, 0, -inf, 2)),
		row("Nonzero/three axes", ops.Nonzero, "x[0].nonzero()", below(2)(4, 1, 3, 2)),
		row("Nonzero/scalar", ops.Nonzero, "x[0].nonzero()", normal()),
		row("Nonzero/empty", ops.Nonzero, "x[0].nonzero()", normal(2, 0)),
	)
}
