package opcases

import (
	"slices"

	"github.com/tapir/tapir/ops"
)

// channelled returns an input of shape [batch channels spatial...] with about n elements.
func channelled(d distribution, n, axes int) Input {
	channels, batch := min(side(n, 4), 32), min(side(n, 6), 16)
	return d(append([]int{batch, channels}, slices.Repeat([]int{side(n/channels/batch, axes)}, axes)...)...)
}

// oneImage gives a timed case a single channelled input.
func oneImage(d distribution, axes int) func(n int) in {
	return func(n int) in { return in{channelled(d, n, axes)} }
}

// optional returns x[i], or the zero Tensor if there is none.
func optional(x []T, i int) T {
	if i < len(x) {
		return x[i]
	}
	return T{}
}

func init() {
	conv := func(f func(x, w T, options ...ops.Option) T, options ...ops.Option) func([]T) T {
		return func(x []T) T { return f(x[0], x[1], append(options, ops.Bias(optional(x, 2)))...) }
	}
	small := between(-1, 1)
	filtered := func(axes, kernel int) func(n int) in {
		return func(n int) in {
			x := channelled(normal, n, axes)
			return in{x, small(append([]int{x.Shape[1], x.Shape[1]}, slices.Repeat([]int{kernel}, axes)...)...), normal(x.Shape[1])}
		}
	}
	group("convolution",
		timed("Conv1D", conv(ops.Conv1D, ops.Padding(1)), "F.conv1d(*x, padding=1)", filtered(1, 3)),
		row("Conv1D/unbatched", conv(ops.Conv1D, ops.Stride(2), ops.Dilation(3), ops.Groups(2)),
			"F.conv1d(*x, stride=2, dilation=3, groups=2)", normal(4, 9), small(2, 2, 2)),
		timed("Conv3D", conv(ops.Conv3D), "F.conv3d(*x)", filtered(3, 2)),
		row("Conv3D/by axis", conv(ops.Conv3D, ops.Stride(1, 2, 1), ops.Padding(0, 1, 1), ops.Dilation(2, 1, 1)),
			"F.conv3d(*x, stride=(1, 2, 1), padding=(0, 1, 1), dilation=(2, 1, 1))", normal(1, 2, 3, 3, 2), small(1, 2, 2, 2, 3)),
		timed("ConvTranspose1D", conv(ops.ConvTranspose1D, ops.Padding(1)), "F.conv_transpose1d(*x, padding=1)", filtered(1, 3)),
		row("ConvTranspose1D/output padding", conv(ops.ConvTranspose1D, ops.Stride(2), ops.Padding(1), ops.OutputPadding(1)),
			"F.conv_transpose1d(*x, stride=2, padding=1, output_padding=1)",
			literal(1, 2, 3).shaped(1, 1, 3), literal(1, 10, 100).shaped(1, 1, 3)),
		row("ConvTranspose1D/output padding past the stride", conv(ops.ConvTranspose1D, ops.Dilation(3), ops.OutputPadding(2)),
			"F.conv_transpose1d(*x, dilation=3, output_padding=2)", normal(2, 4), small(2, 3, 2), normal(3)),
		row("ConvTranspose1D/wide padding", conv(ops.ConvTranspose1D, ops.Padding(3)),
			"F.conv_transpose1d(*x, padding=3)", normal(1, 2, 7), small(2, 1, 2)),
		timed("ConvTranspose2D", conv(ops.ConvTranspose2D, ops.Stride(2)), "F.conv_transpose2d(*x, stride=2)",
			func(n int) in { return filtered(2, 2)(n / 4) }),
		row("ConvTranspose2D/by axis",
			conv(ops.ConvTranspose2D, ops.Stride(3, 2), ops.Padding(0, 1), ops.Dilation(1, 3), ops.OutputPadding(1, 2), ops.Groups(2)),
			"F.conv_transpose2d(*x, (3, 2), (0, 1), (1, 2), 2, (1, 3))", normal(1, 4, 2, 2), small(4, 3, 2, 2), normal(6)),
		row("ConvTranspose2D/no batch", conv(ops.ConvTranspose2D), "F.conv_transpose2d(*x)", normal(0, 1, 2, 2), small(1, 2, 2, 2)),
		timed("ConvTranspose3D", conv(ops.ConvTranspose3D, ops.Stride(2)), "F.conv_transpose3d(*x, stride=2)",
			func(n int) in { return filtered(3, 2)(n / 8) }),
	)

	pool := func(f func(T, int, ...ops.Option) T, size int, options ...ops.Option) func(T) T {
		return func(x T) T { return f(x, size, options...) }
	}
	ramp := literal(3, 6, 9, 12).shaped(1, 1, 4)
	group("pooling",
		timed("AvgPool", pool(ops.AvgPool, 2), "F.avg_pool2d(x[0], 2)", oneImage(normal, 2)),
		row("AvgPool/ceil", pool(ops.AvgPool, 3, ops.Stride(2), ops.Padding(1), ops.CeilMode()),
			"F.avg_pool1d(x[0], 3, 2, 1, True)", ramp),
		row("AvgPool/ceil without padding", pool(ops.AvgPool, 3, ops.Stride(2), ops.Padding(1), ops.CeilMode(), ops.ExcludePadding()),
			"F.avg_pool1d(x[0], 3, 2, 1, True, False)", ramp),
		row("AvgPool/no window in the padding", pool(ops.AvgPool, 2, ops.Padding(1), ops.CeilMode()),
			"F.avg_pool2d(x[0], 2, 2, 1, True)", normal(1, 2, 3, 4)),
		row("AvgPool/by axis", pool(ops.AvgPool, 0, ops.Kernel(2, 3, 2), ops.Stride(1, 2, 3), ops.Padding(1, 1, 0), ops.ExcludePadding()),
			"F.avg_pool3d(x[0], (2, 3, 2), (1, 2, 3), (1, 1, 0), count_include_pad=False)", normal(1, 1, 2, 4, 6)),
		row("AvgPool/no batch", pool(ops.AvgPool, 2), "F.avg_pool2d(x[0], 2)", normal(0, 1, 4, 4)),
		row("MaxPool/ceil", pool(ops.MaxPool, 3, ops.Stride(2), ops.CeilMode()),
			"F.max_pool2d(x[0], 3, 2, ceil_mode=True)", distinct(1, 2, 2, 6)),
		timed("AdaptiveAvgPool", with(ops.AdaptiveAvgPool, 1), "F.adaptive_avg_pool2d(x[0], 1)", oneImage(normal, 2)),
		row("AdaptiveAvgPool/uneven", with(ops.AdaptiveAvgPool, 3, 4), "F.adaptive_avg_pool2d(x[0], (3, 4))", normal(1, 2, 5, 6)),
		row("AdaptiveAvgPool/3-D", with(ops.AdaptiveAvgPool, 5, 2, 3), "F.adaptive_avg_pool3d(x[0], (5, 2, 3))", normal(1, 1, 2, 4, 5)),
		timed("AdaptiveMaxPool", with(ops.AdaptiveMaxPool, 2), "F.adaptive_max_pool2d(x[0], 2)", oneImage(distinct, 2)),
		row("AdaptiveMaxPool/uneven", with(ops.AdaptiveMaxPool, 3, 4), "F.adaptive_max_pool2d(x[0], (3, 4))", distinct(1, 2, 5, 3)),
		row("AdaptiveMaxPool/ties", with(ops.AdaptiveMaxPool, 3), "F.adaptive_max_pool1d(x[0], 3)",
			literal(1, 4, 4, 4, 4).shaped(1, 1, 5)).kink(),
	)

	to := func(mode ops.Interpolation, size ...int) func(T) T {
		return func(x T) T { return ops.Upsample(x, mode, size...) }
	}
	by := func(mode ops.Interpolation, factor ...float64) func(T) T {
		return func(x T) T { return ops.UpsampleBy(x, mode, factor...) }
	}
	resize := func(arguments string) string { return "F.interpolate(x[0], " + arguments + ")" }
	quarter := func(n int) in { return in{channelled(normal, n/4, 2)} }
	line := literal(0, 6, 18).shaped(1, 1, 3)
	group("upsample",
		timed("Upsample/nearest", by(ops.Nearest, 2), resize("scale_factor=2"), quarter),
		timed("Upsample/bilinear", by(ops.Bilinear, 2), resize("scale_factor=2, mode='bilinear'"), quarter),
		timed("Upsample/aligned", by(ops.BilinearAligned, 2), resize("scale_factor=2, mode='bilinear', align_corners=True"), quarter),
		row("Upsample/fraction", by(ops.Bilinear, 1.5), resize("scale_factor=1.5, mode='linear'"), line),
		row("Upsample/fraction aligned", by(ops.BilinearAligned, 1.5),
			resize("scale_factor=1.5, mode='linear', align_corners=True"), line),
		row("Upsample/fraction nearest", by(ops.Nearest, 1.5), resize("scale_factor=1.5"), line),
		row("Upsample/factor unlike the sizes", by(ops.Bilinear, 2.3, 0.6),
			resize("scale_factor=(2.3, 0.6), mode='bilinear'"), normal(1, 1, 3, 7)),
		row("Upsample/same size", by(ops.Bilinear, 1.2, 2), resize("scale_factor=(1.2, 2), mode='bilinear'"), normal(1, 1, 4, 2)),
		row("Upsample/nearest sizes", to(ops.Nearest, 7, 6, 2), resize("(7, 6, 2)"), normal(1, 1, 3, 2, 5)),
		row("Upsample/trilinear", to(ops.Bilinear, 6, 5, 4), resize("(6, 5, 4), mode='trilinear'"), normal(1, 2, 2, 3, 1)),
		row("Upsample/aligned to one", to(ops.BilinearAligned, 1, 3),
			resize("(1, 3), mode='bilinear', align_corners=True"), normal(1, 2, 3, 1)),
		row("Upsample/no batch", to(ops.Bilinear, 4, 5), resize("(4, 5), mode='bilinear'"), normal(0, 1, 2, 2)),
	)
}
