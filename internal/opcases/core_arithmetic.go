package opcases

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func init() {
	for _, op := range []struct {
		name, torch string
		f           func(a, b T) T
		a, b        distribution
	}{
		{"Add", "add", ops.Add[T, T], normal, normal},
		{"Sub", "sub", ops.Sub[T, T], normal, normal},
		{"Mul", "mul", ops.Mul[T, T], normal, normal},
		{"Div", "div", ops.Div[T, T], normal, positive},
		{"Pow", "pow", ops.Pow[T, T], positive, normal},
		{"Maximum", "maximum", ops.Maximum[T, T], normal, normal},
		{"Minimum", "minimum", ops.Minimum[T, T], normal, normal},
		{"Equal", "eq", ops.Equal[T, T], normal, normal},
		{"NotEqual", "ne", ops.NotEqual[T, T], normal, normal},
		{"Less", "lt", ops.Less[T, T], normal, normal},
		{"LessEqual", "le", ops.LessEqual[T, T], normal, normal},
		{"Greater", "gt", ops.Greater[T, T], normal, normal},
		{"GreaterEqual", "ge", ops.GreaterEqual[T, T], normal, normal},
		{"And", "logical_and", ops.And, bools, bools},
		{"Or", "logical_or", ops.Or, bools, bools},
	} {
		torch := fmt.Sprintf("torch.%s(x[0], x[1])", op.torch)
		group("core_arithmetic",
			timed(op.name, op.f, torch, vectors(op.a, op.b)),
			row(op.name+"/broadcast", op.f, torch, op.a(2, 1, 3), op.b(4, 1)),
			row(op.name+"/scalar", op.f, torch, op.a(), op.b(3)),
			row(op.name+"/empty", op.f, torch, op.a(0), op.b(1)),
			row(op.name+"/integers", op.f, torch, integers(-3, 4)(19).as(graph.Int32), integers(1, 4)(19)),
			row(op.name+"/special", op.f, torch,
				literal(-inf, -2, 0, 1, inf, nan).shaped(6, 1), literal(-inf, -2, 0, 1, inf, nan)).noGradient(),
		)
	}
	number := func(name string, f func(T) T, torch string, x Input) Case { return row(name+"/number", f, torch, x) }
	group("core_arithmetic",
		timed("Add/bias", ops.Add[T, T], "x[0] + x[1]", func(n int) in {
			return in{normal(n/side(n, 2), side(n, 2)), normal(side(n, 2))}
		}),
		row("Add/one element", ops.Add[T, T], "x[0] + x[1]", normal(3, 1), normal(1)),
		row("Add/bools", ops.Add[T, T], "x[0] + x[1]", bools(9), bools(9)),
		row("Add/wraps", ops.Add[T, T], "x[0] + x[1]", below(256)(9).as(graph.Uint8), below(256)(9).as(graph.Uint8)),
		row("Mul/bools", ops.Mul[T, T], "x[0] * x[1]", bools(9), bools(9)),
		row("Mul/by bools", ops.Mul[T, T], "x[0] * x[1]", normal(9), bools(9)),
		row("Mul/itself", func(x T) T { return ops.Mul(x, x) }, "x[0] * x[0]", normal(5)),
		row("Div/by zero", ops.Div[T, T], "x[0] / x[1]", integers(-1, 2)(9), below(1)(9)),
		number("Sub", func(x T) T { return ops.Sub(1, x) }, "1 - x[0]", normal(1, 1)),
		number("Mul", func(x T) T { return ops.Mul(5, x) }, "5 * x[0]", normal(1, 1)),
		number("Div", func(x T) T { return ops.Div(2, x) }, "2 / x[0]", positive(1, 1)),
		number("Pow", func(x T) T { return ops.Pow(2.5, x) }, "2.5 ** x[0]", normal(5)),
		number("Less", along(ops.Less[T, float64], 0.5), "x[0] < 0.5", integers(-2, 3)(9)),
		row("Pow/zero base", ops.Pow[T, T], "x[0] ** x[1]", literal(0, 0, 0, 3), literal(2, 1, 0, 2)).kink(),
		row("Pow/negative integer exponent", ops.Pow[T, T], "x[0] ** x[1]", integers(-2, 3)(19), integers(-3, 0)(19)),
		row("Maximum/tie", ops.Maximum[T, T], "x[0].maximum(x[1])", literal(1, 2, nan), literal(1, 5, 0)).kink(),
		row("Minimum/tie", ops.Minimum[T, T], "x[0].minimum(x[1])", literal(1, 2, nan), literal(1, 5, 0)).kink(),
		timed("Not", ops.Not, "x[0].logical_not()", vectors(bools)),
		timed("IsNaN", ops.IsNaN, "x[0].isnan()", vectors(normal)),
		row("Not/floats", ops.Not, "x[0].logical_not()", literal(0, 0.5, nan)),
		row("IsNaN/special", ops.IsNaN, "x[0].isnan()", literal(0, inf, nan)),
		timed("Where", ops.Where[T, T], "torch.where(*x)", vectors(bools, normal, normal)),
		row("Where/broadcast", ops.Where[T, T], "torch.where(*x)", bools(4, 1), normal(3), normal(2, 1, 1)),
		row("Where/infinity", func(a, b T) T { return ops.Where(ops.Greater(a, 0), a, b) },
			"torch.where(x[0] > 0, x[0], x[1])", literal(2, -1), literal(inf, 3)).kink(),
		row("Where/numbers", func(c T) T { return ops.Where(c, 1, 2.5) }, "torch.where(x[0], 1, 2.5)", bools(5)),
		row("reuse", func(x T) T { return ops.Add(ops.Add(ops.ReLU(x), ops.Mul(0.25, x)), ops.Mul(x, x)) },
			"x[0].relu() + 0.25 * x[0] + x[0] * x[0]", literal(-3, 0.5, 2)),
	)
	for _, exponent := range []float64{-2, -1, -0.5, 0, 0.5, 1, 2, 3} {
		torch := fmt.Sprintf("x[0] ** %.1f", exponent)
		group("core_arithmetic", row(fmt.Sprint("Pow/", exponent), along(ops.Pow[T, float64], exponent), torch, positive(5)))
	}
	group("core_arithmetic", row("Pow/cube", along(ops.Pow[T, int], 3), "x[0] ** 3", literal(-2, 0, 1)))
}
