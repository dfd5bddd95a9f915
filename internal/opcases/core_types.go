package opcases

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	// PyTorch does no arithmetic in the wider unsigned types.
	types := []graph.DType{
		graph.Bool, graph.Uint8, graph.Int8, graph.Int16, graph.Int32, graph.Int64,
		graph.Float16, graph.BFloat16, graph.Float32, graph.Float64,
	}
	var vectorsOfEach, scalarsOfEach in
	for _, d := range types {
		vectorsOfEach, scalarsOfEach = append(vectorsOfEach, below(4)(2).as(d)), append(scalarsOfEach, below(4)().as(d))
	}
	addFirst := func(x []T) (sums []T) {
		for _, y := range x[1:] {
			sums = append(sums, ops.Add(x[0], y))
		}
		return sums
	}
	withNumbers := func(x []T) []T {
		return []T{ops.Mul(x[0], true), ops.Mul(x[0], 3), ops.Mul(x[0], 0.5), ops.Div(x[0], 2)}
	}
	toEach := func(x []T) (casts []T) {
		for _, d := range types {
			casts = append(casts, ops.Cast(x[0], d))
		}
		return casts
	}
	const sums, products = "[x[0] + y for y in x[1:]]", "x[0] * True, x[0] * 3, x[0] * 0.5, x[0] / 2"
	for i, d := range types {
		vector, scalar := vectorsOfEach[i], scalarsOfEach[i]
		for _, c := range []Case{
			row("vector and vectors", addFirst, sums, append(in{vector}, vectorsOfEach...)...),
			row("vector and scalars", addFirst, sums, append(in{vector}, scalarsOfEach...)...),
			row("scalar and scalars", addFirst, sums, append(in{scalar}, scalarsOfEach...)...),
			row("vector and numbers", withNumbers, products, vector),
			row("scalar and numbers", withNumbers, products, scalar),
			row("casts", toEach, "[x[0].to(y.dtype) for y in x[1:]]", append(in{between(0, 100)(5).as(d)}, scalarsOfEach...)...),
		} {
			c.Name = fmt.Sprint(d, "/", c.Name)
			group("core_types", c.noGradient().noHalf())
		}
	}
	group("core_types",
		timed("Cast", along(ops.Cast, graph.Int32), "x[0].int()", vectors(between(-9, 9))),
		row("Cast/gradient", along(ops.Cast, graph.Float64), "x[0].double()", normal(5)),
		row("Cast/to bool", along(ops.Cast, graph.Bool), "x[0].bool()", literal(0, -0.5, inf, nan)),
		row("Cast/wraps", along(ops.Cast, graph.Int8), "x[0].char()", integers(-999, 999)(9)),
		timed("FullLike", along(ops.FullLike[float64], 2.5), "torch.full_like(x[0], 2.5)", vectors(normal)).noGradient(),
		row("ZerosLike", ops.ZerosLike, "torch.zeros_like(x[0])", bools(2, 3)),
		row("OnesLike", ops.OnesLike, "torch.ones_like(x[0])", below(5)()),
		row("Full", func(x T) T { return ops.Full(x.DType(), -3, 2, 0, 3) }, "x[0].new_full((2, 0, 3), -3)", normal()).noGradient(),
		row("Zeros and Ones", func(x T) (T, T) { return ops.Zeros(x.DType(), 2, 3), ops.Ones(graph.Int8) },
			"x[0].new_zeros(2, 3), torch.ones((), dtype=torch.int8)", normal()).noGradient(),
		row("Detach", func(x T) T { return ops.Mul(x, ops.Detach(x)) }, "x[0] * x[0].detach()", normal(5)).kink(),
		timed("Rand", func(x T) T { return ops.Rand(x.Tape(), x.DType(), x.Len()) },
			"torch.rand_like(x[0])", vectors(normal)).random().noGradient(),
		timed("Dropout", func(x T) T { return ops.Dropout(x.Tape(), x, 0.25) }, "F.dropout(x[0], 0.25)", vectors(normal)).random(),
	)
}
