package opcases

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	special, unit := literal(-inf, -2, -1, 0, 0.5, 1, 2, inf, nan), between(-0.95, 0.95)
	for _, op := range []struct {
		name, torch string
		f           func(T) T
		x           distribution
	}{
		{"Rsqrt", "x[0].rsqrt()", ops.Rsqrt, positive},
		{"Reciprocal", "x[0].reciprocal()", ops.Reciprocal, positive},
		{"CheckedSqrt", "x[0].sqrt().masked_fill(x[0] <= 0, math.nan)", ops.CheckedSqrt, positive},
		{"Trunc", "x[0].trunc()", ops.Trunc, normal},
		{"Round", "x[0].round()", ops.Round, normal},
		{"RoundAway", "(x[0].sign() * (x[0].abs() + 0.5).floor()).to(x[0].dtype)", ops.RoundAway, normal},
		{"Tan", "x[0].tan()", ops.Tan, between(-1.4, 1.4)},
		{"Asin", "x[0].asin()", ops.Asin, unit},
		{"Acos", "x[0].acos()", ops.Acos, unit},
		{"Atan", "x[0].atan()", ops.Atan, normal},
		{"Sinh", "x[0].sinh()", ops.Sinh, normal},
		{"Cosh", "x[0].cosh()", ops.Cosh, normal},
		{"Asinh", "x[0].asinh()", ops.Asinh, normal},
		{"Acosh", "x[0].acosh()", ops.Acosh, between(1.1, 9)},
		{"Atanh", "x[0].atanh()", ops.Atanh, unit},
		{"IsInf", "x[0].isinf()", ops.IsInf, normal},
		{"IsFinite", "x[0].isfinite()", ops.IsFinite, normal},
	} {
		group("functions",
			timed(op.name, op.f, op.torch, vectors(op.x)),
			row(op.name+"/special", op.f, op.torch, special).noGradient(),
			row(op.name+"/integers", op.f, op.torch, integers(-2, 3)(5).as(graph.Int16)),
		)
	}
	for _, op := range []struct {
		name, torch string
		f           func(T) T
	}{
		{"ReLU6", "F.relu6(x[0])", ops.ReLU6},
		{"LeakyReLU", "F.leaky_relu(x[0], 0.2)", along(ops.LeakyReLU, 0.2)},
		{"ELU", "F.elu(x[0], 1.5)", along(ops.ELU, 1.5)},
		{"SELU", "F.selu(x[0])", ops.SELU},
		{"HardTanh", "F.hardtanh(x[0])", ops.HardTanh},
		{"HardSigmoid", "F.relu6(x[0] + 3) / 6 if x[0].dtype == torch.float64 else F.hardsigmoid(x[0])", ops.HardSigmoid},
		{"HardSwish", "F.hardswish(x[0])", ops.HardSwish},
		{"LogSigmoid", "F.logsigmoid(x[0])", ops.LogSigmoid},
		{"Softsign", "F.softsign(x[0])", ops.Softsign},
		{"GELUTanh", "F.gelu(x[0], approximate='tanh')", ops.GELUTanh},
		{"SiLU", "F.silu(x[0])", ops.SiLU},
		{"Mish", "F.mish(x[0])", ops.Mish},
	} {
		group("functions",
			timed(op.name, op.f, op.torch, vectors(between(-7, 7))),
			row(op.name+"/saturated", op.f, op.torch, literal(-1000, -200, -25, 25, 200, 1000)),
			row(op.name+"/corners", op.f, op.torch, literal(-3, -1, 0, 1, 3, 6)).kink(),
			row(op.name+"/special", op.f, op.torch, special).noGradient(),
		)
	}
	signed := literal(-9, -4, -0.5, 0, 4, 9)
	for _, op := range []struct {
		name, torch string
		f           func(a, b T) T
	}{
		{"FloorDiv", "x[0].div(x[1], rounding_mode='floor')", ops.FloorDiv[T, T]},
		{"TruncDiv", "x[0].div(x[1], rounding_mode='trunc')", ops.TruncDiv[T, T]},
		{"Remainder", "x[0].remainder(x[1])", ops.Remainder[T, T]},
		{"Fmod", "x[0].fmod(x[1])", ops.Fmod[T, T]},
		{"CheckedDiv", "(x[0] / x[1]).masked_fill(x[1] == 0, math.nan)", ops.CheckedDiv[T, T]},
		{"Atan2", "x[0].atan2(x[1])", ops.Atan2[T, T]},
		{"Xor", "x[0].logical_xor(x[1])", ops.Xor},
		{"ClampMin", "x[0].clamp(min=x[1])", ops.ClampMin[T]},
		{"ClampMax", "x[0].clamp(max=x[1])", ops.ClampMax[T]},
	} {
		group("functions",
			timed(op.name, op.f, op.torch, vectors(normal, positive)),
			row(op.name+"/broadcast", op.f, op.torch, normal(2, 1, 3), between(-2, -0.5)(2, 1)),
			row(op.name+"/exact", op.f, op.torch, signed.shaped(6, 1), literal(-4, 4)).kink(),
			row(op.name+"/integers", op.f, op.torch, signed.shaped(6, 1).as(graph.Int32), literal(-4, -1, 4).as(graph.Int64)),
			row(op.name+"/unsigned", op.f, op.torch, below(256)(5).as(graph.Uint8), integers(1, 256)(5).as(graph.Uint8)),
			row(op.name+"/empty", op.f, op.torch, below(3)(0), below(1)(1)),
			row(op.name+"/special", op.f, op.torch, special.shaped(9, 1), special).noGradient(),
		)
	}
	clamp := func(low, high float64) func(T) T { return func(x T) T { return ops.Clamp(x, low, high) } }
	halves := literal(0.5, 1.5, 2.5, -0.5, -2.5, 0.25)
	group("functions",
		row("Round/halves", ops.Round, "x[0].round()", halves).kink(),
		row("RoundAway/halves", ops.RoundAway, "x[0].new_tensor([1, 2, 3, -1, -3, 0])", halves).noGradient(),
		row("FloorDiv/inexact", along(ops.FloorDiv[T, float64], 0.1), "x[0] // 0.1", literal(1, -1)).noGradient().noHalf(),
		row("Atan2/origin", ops.Atan2[T, T], "x[0].atan2(x[1])", literal(0, 0, 1), literal(0, -1, 0)).kink(),
		row("Asin/ends", ops.Asin, "x[0].asin()", literal(-1, 0, 1)).kink(),
		row("Sinh/zero", ops.Sinh, "x[0].sinh()", literal(0)),
		row("Cosh/zero", ops.Cosh, "x[0].cosh()", literal(0)),
		row("Asinh/zero", ops.Asinh, "x[0].asinh()", literal(0)),
		row("Atanh/zero", ops.Atanh, "x[0].atanh()", literal(0)),
		timed("Cube", along(ops.Pow[T, int], 3), "x[0] ** 3", vectors(normal)),
		timed("Clamp", clamp(-1, 0.5), "x[0].clamp(-1, 0.5)", vectors(normal)),
		row("Clamp/edges", clamp(-1, 1), "x[0].clamp(-1, 1)", literal(-inf, -1, 0.5, 1, inf, nan)).kink(),
		row("Clamp/crossed", clamp(1, -1), "x[0].clamp(1, -1)", normal(5)),
		row("Clamp/promotes", clamp(-0.5, 1.5), "x[0].clamp(-0.5, 1.5)", integers(-3, 4)(9)),
		row("Clamp/tensors", ops.Clamp[T, T], "x[0].clamp(x[1], x[2])", normal(3, 5), between(-1, 0)(5), between(0, 1)(3, 1)),
		row("Clamp/on tensors", ops.Clamp[T, T], "x[0].clamp(x[1], x[2])", literal(-1, 1, 0), literal(-1), literal(1)).kink(),
		row("ClampMin/number", along(ops.ClampMin[int], 1), "x[0].clamp(min=1)", literal(0, 1, 2)).kink(),
		row("ClampMax/infinite slope", func(x T) T { return ops.ClampMax(ops.Exp(x), 5) },
			"x[0].exp().clamp(max=5)", literal(200, math.Ln2)).kink(),
		timed("PReLU", ops.PReLU, "F.prelu(x[0], x[1])", func(n int) in { s := side(n, 3); return in{normal(s, s, s), normal(s)} }),
	)
	for _, shape := range [][]int{{}, {0}, {2, 3}} {
		group("functions", row(fmt.Sprint("PReLU/shared ", shape), ops.PReLU, "F.prelu(x[0], x[1])", normal(shape...), normal(1)))
	}
}
