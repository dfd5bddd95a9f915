package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	split := func(axis int, sizes ...int) func([]T) []T {
		return func(x []T) []T { return ops.Split(x[0], axis, sizes...) }
	}
	chunk := func(count int) func([]T) []T { return func(x []T) []T { return ops.Chunk(x[0], 0, count) } }
	stack := func(axis int) func([]T) T { return func(x []T) T { return ops.Stack(axis, x...) } }
	image := func(n int) in { return in{normal(1, side(n, 2), side(n, 2))} }
	group("shapes",
		timed("Squeeze", with(ops.Squeeze), "x[0].squeeze()", image),
		row("Squeeze/some", with(ops.Squeeze, -1, 1), "x[0].squeeze((-1, 1))", normal(1, 2, 1)),
		row("Squeeze/scalar", with(ops.Squeeze, 0), "x[0].squeeze(0)", normal()),
		row("Squeeze/empty", with(ops.Squeeze), "x[0].squeeze()", normal(1, 0)),
		timed("Stack", stack(0), "torch.stack(x)", vectors(normal, normal)),
		row("Stack/last", stack(-1), "torch.stack(x, -1)", normal(2, 3), normal(2, 3), below(5)(2, 3)),
		row("Stack/scalars", stack(0), "torch.stack(x)", normal(), normal()),
		timed("Chunk", chunk(3), "x[0].chunk(3)", vectors(normal)),
		row("Chunk/fewer", chunk(4), "x[0].chunk(4)", normal(5)),
		row("Chunk/empty", chunk(2), "x[0].chunk(2)", normal(0)),
		row("Split/size", split(-1, 2), "x[0].split(2, -1)", normal(2, 5)),
		row("Split/sizes", split(0, 2, 0, 1), "x[0].split([2, 0, 1])", normal(3, 2)),
		row("Split/empty", split(0, 2), "x[0].split(2)", normal(0)),
		row("Unbind", func(x []T) []T { return ops.Unbind(x[0], 1) }, "x[0].unbind(1)", normal(2, 3)),
		timed("Tile", with(ops.Tile, 2, 1), "x[0].tile(2, 1)", matrices(normal)),
		row("Tile/more axes", with(ops.Tile, 2, 1, 3), "x[0].tile(2, 1, 3)", normal(2)),
		row("Tile/fewer axes", with(ops.Tile, 2), "x[0].tile(2)", normal(2, 3)),
		row("Tile/none", with(ops.Tile, 0, 2), "x[0].tile(0, 2)", normal(2, 3)),
		timed("Triu", along(ops.Triu, 0), "x[0].triu()", matrices(normal)),
		timed("Tril", along(ops.Tril, 0), "x[0].tril()", matrices(normal)),
		row("Triu/batch", along(ops.Triu, 1), "x[0].triu(1)", normal(2, 3, 4)),
		row("Triu/far", along(ops.Triu, -1<<31), "x[0].triu(-9)", normal(2, 3)),
		row("Tril/bools", along(ops.Tril, -1), "x[0].tril(-1)", bools(4, 3)),
		row("Tril/infinite", along(ops.Tril, 0), "x[0].tril()", literal(inf, nan, 1, 2).shaped(2, 2)).kink(),
		row("Pad/value", func(x T) T { return ops.PadConstant(x, -inf, 1, 0, 0, 2) }, "F.pad(x[0], (1, 0, 0, 2), value=-math.inf)",
			normal(2, 2)).kink(),
		row("Pad/empty", with(ops.Pad, 1, 2), "F.pad(x[0], (1, 2))", normal(2, 0)),
	)
	for _, op := range []struct {
		name, mode string
		f          func(T, ...int) T
	}{
		{"Pad", "constant", ops.Pad}, {"PadReflect", "reflect", ops.PadReflect},
		{"PadReplicate", "replicate", ops.PadReplicate}, {"PadCircular", "circular", ops.PadCircular},
	} {
		torch := func(counts string) string { return "F.pad(x[0], (" + counts + "), '" + op.mode + "')" }
		group("shapes",
			timed(op.name, with(op.f, 2, 1, 1, 1), torch("2, 1, 1, 1"), image),
			row(op.name+"/wide", with(op.f, 2, 2), torch("2, 2"), normal(2, 3)),
			row(op.name+"/crops", with(op.f, -2, 2, 1, -1), torch("-2, 2, 1, -1"), normal(1, 3, 4)),
		)
	}
	made := func(f func(d graph.DType, n int) T) func(T) T { return func(x T) T { return f(x.DType(), x.Len()) } }
	const like = "dtype=x[0].dtype)"
	for _, c := range []Case{
		timed("Arange", made(func(d graph.DType, n int) T { return ops.Arange(d, 0, n, 1) }),
			"torch.arange(len(x[0]), "+like, vectors(normal)),
		row("Arange/fractions", made(func(d graph.DType, _ int) T { return ops.Arange(d, 1, -0.05, -0.1) }),
			"torch.arange(1, -0.05, -0.1, "+like, normal()),
		row("Arange/large", func(T) T { return ops.Arange[int64](graph.Int64, 1<<60, 1<<60+7, 3) },
			"torch.arange(2**60, 2**60 + 7, 3)", normal()),
		row("Arange/empty", func(T) T { return ops.Arange(graph.Int64, 2, 2, 1) }, "torch.arange(2, 2)", normal()),
		timed("Linspace", made(func(d graph.DType, n int) T { return ops.Linspace(d, -1, 2, n) }),
			"torch.linspace(-1, 2, len(x[0]), "+like, vectors(normal)),
		row("Linspace/one",
			made(func(d graph.DType, _ int) T { return ops.Linspace(d, -1, 2, 1) }), "torch.linspace(-1, 2, 1, "+like, normal()),
		timed("Eye", func(x T) T { return ops.Eye(x.DType(), x.Dim(0), x.Dim(1)) }, "torch.eye(*x[0].shape, "+like, matrices(normal)),
		row("Eye/bools", func(T) T { return ops.Eye(graph.Bool, 3, 2) }, "torch.eye(3, 2, dtype=torch.bool)", normal()),
		timed("OneHot", along(ops.OneHot, 10), "F.one_hot(x[0], 10)", func(n int) in { return in{below(10)(n / 10)} }),
		row("OneHot/scalar", along(ops.OneHot, 3), "F.one_hot(x[0], 3)", below(3)()),
	} {
		group("making", c.noGradient())
	}
	for _, c := range []Case{
		timed("Uniform", func(x T) T { return ops.Uniform(x.Tape(), x.DType(), -1, 2, x.Len()) },
			"torch.empty_like(x[0]).uniform_(-1, 2)", vectors(normal)),
		timed("Randn", func(x T) T { return ops.Randn(x.Tape(), x.DType(), x.Len()) }, "torch.randn_like(x[0])", vectors(normal)),
		timed("RandInt", func(x T) T { return ops.RandInt(x.Tape(), -3, 99, x.Len()) }, "torch.randint(-3, 99, x[0].shape)",
			vectors(normal)),
		row("RandInt/wide", func(x T) T { return ops.RandInt(x.Tape(), 0, 1<<62, 3) }, "torch.randint(2**62, (3,))", normal()),
		timed("RandPerm", func(x T) T { return ops.RandPerm(x.Tape(), x.Len()) }, "torch.randperm(len(x[0]))", vectors(normal)),
		timed("Bernoulli", func(x T) T { return ops.Bernoulli(x.Tape(), x) }, "x[0].bernoulli()", vectors(between(0, 1))),
		timed("Multinomial", func(x T) T { return ops.Multinomial(x.Tape(), x, 1, false) }, "x[0].multinomial(1)",
			matrices(positive)),
		row("Multinomial/replacement", func(x T) T { return ops.Multinomial(x.Tape(), x, 9, true) }, "x[0].multinomial(9, True)",
			positive(5)),
		row("Multinomial/distinct", func(x T) T { return ops.Multinomial(x.Tape(), x, 3, false) }, "x[0].multinomial(3)",
			positive(2, 5)),
	} {
		group("making", c.random().noGradient())
	}
}
