package opcases

import "github.com/tapir/tapir/ops"

func init() {
	saturated := literal(-200, 200)
	masked := literal(1000, -inf, 999).shaped(1, 3)
	group("core_activation",
		timed("ReLU", ops.ReLU, "x[0].relu()", vectors(normal)),
		timed("Sigmoid", ops.Sigmoid, "x[0].sigmoid()", vectors(normal)),
		timed("Softplus", ops.Softplus, "F.softplus(x[0])", vectors(normal)),
		timed("GELU", ops.GELU, "F.gelu(x[0])", vectors(normal)),
		timed("Softmax", along(ops.Softmax, -1), "x[0].softmax(-1)", matrices(normal)),
		timed("LogSoftmax", along(ops.LogSoftmax, -1), "x[0].log_softmax(-1)", matrices(normal)),
		row("ReLU/edges", ops.ReLU, "x[0].relu()", literal(-inf, -1, 0, 1, inf, nan)).kink(),
		row("ReLU/integers", ops.ReLU, "x[0].relu()", integers(-5, 5)(9)),
		row("Sigmoid/saturated", ops.Sigmoid, "x[0].sigmoid()", saturated),
		row("Sigmoid/bools", ops.Sigmoid, "x[0].sigmoid()", bools(5)),
		row("Softplus/saturated", ops.Softplus, "F.softplus(x[0])", saturated),
		row("Softplus/zero", ops.Softplus, "F.softplus(x[0])", literal(0)),
		row("GELU/saturated", ops.GELU, "F.gelu(x[0])", saturated),
		row("Softmax/middle", along(ops.Softmax, 1), "x[0].softmax(1)", normal(2, 3, 5)),
		row("Softmax/scalar", along(ops.Softmax, 0), "x[0].softmax(0)", normal()),
		row("Softmax/empty", along(ops.Softmax, 1), "x[0].softmax(1)", normal(2, 0)),
		row("Softmax/masked", along(ops.Softmax, 1), "x[0].softmax(1)", masked).kink(),
		row("Softmax/all masked", along(ops.Softmax, 0), "x[0].softmax(0)", literal(-inf, -inf)).kink(),
		row("LogSoftmax/first", along(ops.LogSoftmax, 0), "x[0].log_softmax(0)", normal(3, 5)),
		row("LogSoftmax/scalar", along(ops.LogSoftmax, -1), "x[0].log_softmax(-1)", normal()),
		row("LogSoftmax/empty", along(ops.LogSoftmax, 1), "x[0].log_softmax(1)", normal(0, 3)),
		row("LogSoftmax/masked", along(ops.LogSoftmax, 1), "x[0].log_softmax(1)", masked).kink(),
	)
}
