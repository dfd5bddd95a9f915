package opcases

import "github.com/tapir/tapir/ops"

func init() {
	attend := func(options ...ops.Option) func([]T) T {
		return func(x []T) T { return ops.Attention(x[0], x[1], x[2], append(options, ops.Mask(optional(x, 3)))...) }
	}
	torch := func(arguments string) string { return "F.scaled_dot_product_attention(*x, " + arguments + ")" }
	heads := func(n int) in {
		width, length := min(side(n, 4), 64), min(side(n, 3), 128)
		x := normal(max(n/length/width/4, 1), 4, length, width)
		return in{x, x, x}
	}
	q, k, v := normal(2, 3, 4), normal(2, 5, 4), normal(2, 5, 2)
	group("attention",
		timed("Attention", attend(), torch(""), heads),
		timed("Attention/causal", attend(ops.Causal()), torch("is_causal=True"), heads),
		row("Attention/causal with more keys", attend(ops.Causal(), ops.ScoreScale(0.3)), torch("is_causal=True, scale=0.3"), q, k, v),
		row("Attention/bool mask", attend(), torch(""), q, k, v, bools(3, 5)),
		row("Attention/float mask", attend(), torch(""), q, k, v, normal(2, 1, 5)),
		row("Attention/masked query", attend(), torch(""), q, k, v, literal(0, -inf, 0).shaped(3, 1).fixed()),
		row("Attention/shared keys", attend(), torch(""), q, normal(5, 4), normal(5, 2)),
		row("Attention/no keys", attend(), torch(""), q, normal(2, 0, 4), normal(2, 0, 2)),
		row("Attention/dropout", func(x []T) T { return attend(ops.AttentionDropout(x[0].Tape(), 0.5))(x) },
			torch("dropout_p=0.5"), q, k, v).random(),
		timed("DropoutChannels", func(x T) T { return ops.DropoutChannels(x.Tape(), x, 0.25) },
			"F.dropout2d(x[0], 0.25)", oneImage(normal, 2)).random(),
	)
}
