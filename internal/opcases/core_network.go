package opcases

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	square := func(n int) int { return min(side(n, 2), 1024) }
	matMul := func(name string, a, b Input) Case { return row("MatMul/"+name, ops.MatMul, "x[0] @ x[1]", a, b) }
	group("core_product",
		timed("MatMul", ops.MatMul, "x[0] @ x[1]", func(n int) in { s := square(n); return in{normal(n/s, s), normal(s, s)} }),
		matMul("odd", normal(7, 19), normal(19, 3)),
		matMul("dot", normal(5), normal(5)),
		matMul("row", normal(3), normal(2, 3, 4)),
		matMul("column", normal(2, 4, 3), normal(3)),
		matMul("outer", normal(3, 1), normal(1, 4)),
		matMul("broadcast", normal(2, 1, 3, 2), normal(3, 2, 2)),
		matMul("no rows", normal(0, 3), normal(3, 2)),
		matMul("no inner", normal(2, 0), normal(0, 3)),
		matMul("no batch", normal(0, 2, 3), normal(1, 3, 2)),
		matMul("integers", integers(-9, 9)(3, 5), integers(-9, 9)(5, 2)),
		row("MatMul/itself", func(x T) T { return ops.MatMul(x, x) }, "x[0] @ x[0]", normal(3, 3)),
		timed("Linear", ops.Linear, "F.linear(*x)", func(n int) in {
			s := square(n)
			return in{normal(n/s, s), normal(s, s), normal(s)}
		}),
		row("Linear/batches", ops.Linear, "F.linear(*x)", normal(2, 3, 5), normal(4, 5), normal(4)),
		row("Linear/vector", ops.Linear, "F.linear(*x)", normal(5), normal(1, 5), normal(1)),
		row("Linear/no bias", func(x, w T) T { return ops.Linear(x, w, T{}) }, "F.linear(*x)", normal(3, 5), normal(2, 5)),
	)

	conv := func(options ...ops.Option) func([]T) T {
		return func(x []T) T {
			return ops.Conv2D(x[0], x[1], append(options, ops.Bias(append(x[:len(x):len(x)], T{})[2]))...)
		}
	}
	maxPool := func(size int, options ...ops.Option) func(T) T {
		return func(x T) T { return ops.MaxPool(x, size, options...) }
	}
	images := func(d distribution, n int) Input {
		channels, batch := min(side(n, 4), 64), min(side(n, 6), 16)
		return d(batch, channels, side(n/channels/batch, 2), side(n/channels/batch, 2))
	}
	small := between(-1, 1)
	group("core_window",
		timed("Conv2D", conv(ops.Padding(1)), "F.conv2d(*x, padding=1)", func(n int) in {
			x := images(normal, n)
			return in{x, small(x.Shape[1], x.Shape[1], 3, 3), normal(x.Shape[1])}
		}),
		row("Conv2D/plain", conv(), "F.conv2d(*x)", normal(2, 2, 4, 5), small(3, 2, 2, 3)),
		row("Conv2D/by axis", conv(ops.Stride(1, 2), ops.Padding(0, 1), ops.Dilation(2, 1)),
			"F.conv2d(*x, stride=(1, 2), padding=(0, 1), dilation=(2, 1))", normal(1, 2, 3, 5), small(1, 2, 2, 2)),
		row("Conv2D/stride leaves a rest", conv(ops.Stride(3)), "F.conv2d(*x, stride=3)",
			normal(1, 2, 7, 6), small(2, 2, 2, 2), normal(2)),
		row("Conv2D/dilation", conv(ops.Dilation(2), ops.Padding(1)), "F.conv2d(*x, dilation=2, padding=1)",
			normal(1, 1, 5, 6), small(2, 1, 3, 2)),
		row("Conv2D/groups", conv(ops.Groups(2)), "F.conv2d(*x, groups=2)", normal(2, 4, 3, 3), small(6, 2, 2, 2), normal(6)),
		row("Conv2D/depthwise", conv(ops.Groups(3), ops.Stride(2)), "F.conv2d(*x, groups=3, stride=2)",
			normal(1, 3, 4, 5), small(3, 1, 2, 2)),
		row("Conv2D/wide padding", conv(ops.Padding(3, 2)), "F.conv2d(*x, padding=(3, 2))",
			normal(1, 2, 2, 1), small(1, 2, 2, 1), normal(1)),
		row("Conv2D/wide padding and stride", conv(ops.Padding(3), ops.Stride(2)),
			"F.conv2d(*x, padding=3, stride=2)", normal(1, 1, 2, 3), small(2, 1, 2, 2)),
		row("Conv2D/pointwise", conv(), "F.conv2d(*x)", normal(2, 5, 2, 3), small(3, 5, 1, 1)),
		row("Conv2D/unbatched", conv(), "F.conv2d(*x)", normal(2, 3, 3), small(2, 2, 3, 3), normal(2)),
		row("Conv2D/no batch", conv(), "F.conv2d(*x)", normal(0, 2, 3, 3), small(2, 2, 2, 2), normal(2)),
		timed("MaxPool", maxPool(2), "F.max_pool2d(x[0], 2)", func(n int) in { return in{images(distinct, n)} }),
		row("MaxPool/rest", maxPool(2), "F.max_pool2d(x[0], 2)", distinct(1, 2, 5, 3)),
		row("MaxPool/overlap", maxPool(3, ops.Stride(2), ops.Padding(1)), "F.max_pool2d(x[0], 3, 2, 1)", distinct(1, 2, 5, 6)),
		row("MaxPool/by axis", maxPool(1, ops.Kernel(2, 3), ops.Stride(1, 2), ops.Dilation(2, 1)),
			"F.max_pool2d(x[0], (2, 3), (1, 2), 0, (2, 1))", distinct(1, 1, 5, 7)),
		row("MaxPool/3-D", maxPool(2, ops.Padding(1)), "F.max_pool3d(x[0], 2, padding=1)", distinct(1, 1, 3, 2, 4)),
		row("MaxPool/ties", maxPool(3, ops.Stride(1)), "F.max_pool1d(x[0], 3, 1)", literal(1, 4, 4, 2, 4).shaped(1, 1, 5)).kink(),
		row("MaxPool/-Inf", maxPool(2, ops.Padding(1)), "F.max_pool1d(x[0], 2, padding=1)",
			literal(-inf, -inf, nan, 1).shaped(1, 1, 4)).kink(),
		row("MaxPool/no batch", maxPool(2), "F.max_pool2d(x[0], 2)", distinct(0, 1, 4, 4)),
	)

	crossEntropy := func(x, labels T) T { return ops.CrossEntropy(x, labels) }
	bce, mse := func(x, y T) T { return ops.BCEWithLogits(x, y) }, func(x, y T) T { return ops.MSE(x, y) }
	labels := func(values ...float64) Input { return literal(values...).as(graph.Int64) }
	group("core_loss",
		timed("CrossEntropy", crossEntropy, "F.cross_entropy(*x)", func(n int) in {
			s := side(n, 2)
			return in{normal(n/s, s), below(s)(n / s)}
		}),
		row("CrossEntropy/pixels", crossEntropy, "F.cross_entropy(*x)", normal(2, 3, 2, 2), below(3)(2, 2, 2)),
		row("CrossEntropy/one example", crossEntropy, "F.cross_entropy(*x)", normal(5), below(5)()),
		row("CrossEntropy/masked", crossEntropy, "F.cross_entropy(*x)", literal(1000, -inf, 999).shaped(1, 3), labels(2)).kink(),
		row("CrossEntropy/ignored", crossEntropy, "F.cross_entropy(*x)", normal(3, 2), labels(1, -100, 0)),
		row("CrossEntropy/all ignored", crossEntropy, "F.cross_entropy(*x)", normal(2, 2), labels(-100, -100)).kink(),
		timed("BCEWithLogits", bce, "F.binary_cross_entropy_with_logits(*x)", vectors(normal, between(0, 1))),
		row("BCEWithLogits/saturated", bce, "F.binary_cross_entropy_with_logits(*x)",
			literal(-200, 200, -200, 0), literal(0, 1, 1, 1)),
		timed("MSE", mse, "F.mse_loss(*x)", vectors(normal, normal)),
		row("MSE/scalar", mse, "F.mse_loss(*x)", normal(), normal()),
	)
}
