package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	transpose := func(x T) T { return ops.Transpose(x, 0, -1) }
	slice := func(axis, start, end, step int) func(T) T {
		return func(x T) T { return ops.SliceStep(x, axis, start, end, step) }
	}
	concat := func(axis int) func([]T) T { return func(x []T) T { return ops.Concat(axis, x...) } }
	group("core_view",
		timed("Reshape", func(x T) T { return ops.Reshape(transpose(x), -1) }, "x[0].T.reshape(-1)", matrices(normal)),
		row("Reshape/free size", with(ops.Reshape, 3, -1, 2), "x[0].reshape(3, -1, 2)", normal(4, 6)),
		row("Reshape/to scalar", with(ops.Reshape), "x[0].reshape(())", normal(1, 1)),
		row("Reshape/empty", with(ops.Reshape, -1, 5), "x[0].reshape(-1, 5)", normal(3, 0)),
		row("Flatten", along(ops.Flatten, 1), "x[0].flatten(1)", normal(2, 3, 2)),
		row("Flatten/scalar", along(ops.Flatten, 0), "x[0].flatten()", normal()),
		row("Flatten/empty", along(ops.Flatten, -2), "x[0].flatten(-2)", normal(0, 2, 3)),
		row("Unsqueeze", along(ops.Unsqueeze, -2), "x[0].unsqueeze(-2)", normal(2, 3)),
		row("Unsqueeze/scalar", along(ops.Unsqueeze, 0), "x[0].unsqueeze(0)", bools()),
		timed("Transpose", transpose, "x[0].T", matrices(normal)),
		row("Transpose/scalar", transpose, "x[0].transpose(0, -1)", normal()),
		row("Permute", with(ops.Permute, 1, -1, 0), "x[0].permute(1, -1, 0)", normal(2, 3, 5)),
		row("Permute/empty", with(ops.Permute, 1, 0), "x[0].T", normal(0, 3)),
		timed("Expand", with(ops.Expand, 3, -1), "x[0].expand(3, -1)", func(n int) in { return in{normal(n / 3)} }),
		row("Expand/inner", with(ops.Expand, 2, -1, 5), "x[0].expand(2, -1, 5)", normal(3, 1)),
		row("Expand/to empty", with(ops.Expand, 2, 0), "x[0].expand(2, 0)", normal(2, 1)),
		timed("Flip", with(ops.Flip, -1), "x[0].flip(-1)", matrices(normal)),
		row("Flip/two", with(ops.Flip, 2, 0), "x[0].flip(2, 0)", normal(2, 3, 5)),
		row("Flip/scalar", with(ops.Flip, 0), "x[0].flip(0)", normal()),
		row("Flip/empty", with(ops.Flip, 0, 1), "x[0].flip(0, 1)", normal(0, 3)),
		timed("Slice", slice(-1, 1, -1, 1), "x[0][:, 1:-1]", matrices(normal)),
		row("Slice/step", slice(0, 1, 8, 3), "x[0][1:8:3]", normal(8)),
		row("Slice/past the ends", slice(1, -99, 99, 2), "x[0][:, -99:99:2]", normal(2, 5)),
		row("Slice/long step", slice(0, 1, 3, 99), "x[0][1:3:99]", normal(3, 2)),
		row("Slice/backwards", slice(0, 3, 1, 1), "x[0][3:1]", normal(5, 2)),
		row("Slice/at the end", slice(1, 3, 3, 1), "x[0][:, 3:3]", normal(2, 3)),
		row("Slice/bytes", slice(0, 1, 9, 2), "x[0][1:9:2]", below(99)(9).as(graph.Uint8)),
		row("Select", func(x T) T { return ops.Select(x, 1, -2) }, "x[0][:, -2]", normal(2, 3, 2)),
		row("Select/to scalar", func(x T) T { return ops.Select(x, 0, 2) }, "x[0][2]", normal(3)),
		row("Select/products", func(x T) T { return ops.Reshape(ops.Mul(ops.Select(x, 1, 0), ops.Select(x, 1, 2)), 2, 1) },
			"(x[0][:, 0] * x[0][:, 2]).reshape(2, 1)", normal(2, 3)),
		timed("Concat", concat(-1), "torch.cat(x, -1)", func(n int) in { return matrices(normal, normal)(n / 2) }),
		row("Concat/width 1", concat(1), "torch.cat(x, 1)", normal(2, 2, 1), normal(2, 1, 1)),
		row("Concat/empty", concat(1), "torch.cat(x, 1)", normal(2, 0), normal(2, 2), normal(2, 0)),
		row("Concat/one", concat(0), "torch.cat(x)", normal(3)),
		row("Concat/promotes", concat(0), "torch.cat(x)", bools(2), normal(3), below(9)(2)),
		row("Concat/itself", func(x T) T { return ops.Concat(0, x, x, x) }, "torch.cat(x * 3)", normal(2, 3)),
	)
}
