package opcases

import "github.com/tapir/tapir/ops"

func init() {
	for _, op := range []struct {
		name, torch string
		f           func(T) T
		x           distribution
	}{
		{"Neg", "neg", ops.Neg, normal}, {"Abs", "abs", ops.Abs, normal}, {"Sign", "sign", ops.Sign, normal},
		{"Square", "square", ops.Square, normal}, {"Sqrt", "sqrt", ops.Sqrt, positive},
		{"Exp", "exp", ops.Exp, normal}, {"Expm1", "expm1", ops.Expm1, normal},
		{"Log", "log", ops.Log, positive}, {"Log1p", "log1p", ops.Log1p, positive},
		{"Sin", "sin", ops.Sin, normal}, {"Cos", "cos", ops.Cos, normal},
		{"Erf", "erf", ops.Erf, normal}, {"Tanh", "tanh", ops.Tanh, normal},
		{"Floor", "floor", ops.Floor, normal}, {"Ceil", "ceil", ops.Ceil, normal},
	} {
		torch := "x[0]." + op.torch + "()"
		group("core_math",
			timed(op.name, op.f, torch, vectors(op.x)),
			row(op.name+"/scalar", op.f, torch, op.x()),
			row(op.name+"/empty", op.f, torch, op.x(2, 0)),
			row(op.name+"/integers", op.f, torch, integers(-3, 4)(9)),
			row(op.name+"/special", op.f, torch, literal(-inf, -200, -1, 0, 1, 200, inf, nan)).kink(),
		)
	}
}
