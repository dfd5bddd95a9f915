package ops

import (
	"math"

	"github.com/tapir/tapir/graph"
)

var (
	reluOp, relu6Op, leakyReLUOp, preluOp, eluOp, seluOp, hardTanhOp, hardSigmoidOp, hardSwishOp *graph.Op
	sigmoidOp, logSigmoidOp, softplusOp, softsignOp, geluOp, geluTanhOp, siluOp, mishOp          *graph.Op
)

// ReLU returns x where it is positive, and 0 elsewhere. Its slope at zero is 0.
func ReLU(x graph.Tensor) graph.Tensor { return reluOp.Apply(nil, x) }

// ReLU6 returns x clamped to [0, 6].
func ReLU6(x graph.Tensor) graph.Tensor { return relu6Op.Apply(nil, x) }

// LeakyReLU returns x where it is positive, and slope × x elsewhere. PyTorch's default slope is 0.01.
func LeakyReLU(x graph.Tensor, slope float64) graph.Tensor {
	return leakyReLUOp.Apply(nil, asFloat(x), number(slope, asFloat(x)))
}

// PReLU is [LeakyReLU] with slopes that can be learned: one for all of x, or one for each channel
// along axis 1.
func PReLU(x, weight graph.Tensor) graph.Tensor { return preluOp.Apply(nil, x, weight) }

// ELU returns x where it is positive, and alpha × (Exp(x) - 1) elsewhere. PyTorch's default alpha is 1.
func ELU(x graph.Tensor, alpha float64) graph.Tensor {
	return eluOp.Apply(nil, asFloat(x), number(alpha, asFloat(x)))
}

// SELU is [ELU], scaled so that it keeps a mean of 0 and a variance of 1.
func SELU(x graph.Tensor) graph.Tensor { return seluOp.Apply(nil, asFloat(x)) }

// HardTanh returns x clamped to [-1, 1].
func HardTanh(x graph.Tensor) graph.Tensor { return hardTanhOp.Apply(nil, x) }

// HardSigmoid returns ReLU6(x + 3) / 6.
func HardSigmoid(x graph.Tensor) graph.Tensor { return hardSigmoidOp.Apply(nil, asFloat(x)) }

// HardSwish returns x × HardSigmoid(x).
func HardSwish(x graph.Tensor) graph.Tensor { return hardSwishOp.Apply(nil, asFloat(x)) }

// Sigmoid returns 1 / (1 + Exp(-x)).
func Sigmoid(x graph.Tensor) graph.Tensor { return sigmoidOp.Apply(nil, asFloat(x)) }

// LogSigmoid returns Log(Sigmoid(x)), without overflow.
func LogSigmoid(x graph.Tensor) graph.Tensor { return logSigmoidOp.Apply(nil, asFloat(x)) }

// Softsign returns x / (1 + Abs(x)).
func Softsign(x graph.Tensor) graph.Tensor { return softsignOp.Apply(nil, asFloat(x)) }

// Softplus returns Log(1 + Exp(x)), without overflow.
func Softplus(x graph.Tensor) graph.Tensor { return softplusOp.Apply(nil, asFloat(x)) }

// GELU returns x times the standard normal distribution function of x.
func GELU(x graph.Tensor) graph.Tensor { return geluOp.Apply(nil, asFloat(x)) }

// GELUTanh is the approximation of [GELU] by Tanh.
func GELUTanh(x graph.Tensor) graph.Tensor { return geluTanhOp.Apply(nil, asFloat(x)) }

// SiLU returns x × Sigmoid(x).
func SiLU(x graph.Tensor) graph.Tensor { return siluOp.Apply(nil, asFloat(x)) }

// Mish returns x × Tanh(Softplus(x)).
func Mish(x graph.Tensor) graph.Tensor { return mishOp.Apply(nil, asFloat(x)) }

func init() {
	relu6Op = function("ReLU6", func(x graph.Tensor) graph.Tensor { return Clamp(x, 0, 6) }, nil)
	hardTanhOp = function("HardTanh", func(x graph.Tensor) graph.Tensor { return Clamp(x, -1, 1) }, nil)
	reluOp = function("ReLU",
		func(x graph.Tensor) graph.Tensor {
			domain(numeric).require(x)
			return Maximum(x, 0)
		},
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Where(LessEqual(y, 0), 0, dy) }))
	leakyReLUOp = composite("LeakyReLU",
		func(_ []int, in []graph.Tensor) graph.Tensor {
			return Where(Greater(in[0], 0), in[0], Mul(in[0], in[1]))
		},
		func(n graph.Node, i int, dy graph.Tensor) graph.Tensor {
			if i == 0 {
				return Where(Greater(n.In(0), 0), dy, Mul(dy, n.In(1)))
			}
			return Where(Greater(n.In(0), 0), 0, Mul(dy, n.In(0)))
		})
	preluOp = composite("PReLU", prelu, nil)
	eluOp = precise("ELU", func(_ []int, in []graph.Tensor) graph.Tensor { return elu(in[0], in[1]) },
		func(n graph.Node, _ int, dy graph.Tensor) graph.Tensor { return Mul(dy, eluSlope(n.In(0), n.In(1))) })
	const seluAlpha, seluScale = 1.6732632423543772, 1.0507009873554805
	seluOp = sloped("SELU",
		func(x graph.Tensor) graph.Tensor { return Mul(seluScale, elu(x, number(seluAlpha, x))) },
		func(x graph.Tensor) graph.Tensor { return Mul(seluScale, eluSlope(x, number(seluAlpha, x))) })
	hardSigmoidOp = sloped("HardSigmoid",
		func(x graph.Tensor) graph.Tensor { return Mul(ReLU6(Add(x, 3)), 1.0/6) },
		func(x graph.Tensor) graph.Tensor { return Where(Less(Abs(x), 3), number(1.0/6, x), 0) })
	hardSwishOp = sloped("HardSwish",
		func(x graph.Tensor) graph.Tensor { return Mul(x, HardSigmoid(x)) },
		func(x graph.Tensor) graph.Tensor {
			return Where(LessEqual(x, -3), 0, Where(Less(x, 3), Add(Mul(x, 1.0/3), 0.5), 1))
		})

	sigmoidOp = floatFunction("Sigmoid",
		func(x graph.Tensor) graph.Tensor { return gated(number(1, x), x) },
		slope(func(_, y, dy graph.Tensor) graph.Tensor { return Mul(dy, Mul(y, Sub(1, y))) }))
	softplusOp = sloped("Softplus", func(x graph.Tensor) graph.Tensor { return Add(Maximum(x, 0), Log1p(Exp(Neg(Abs(x))))) }, Sigmoid)
	logSigmoidOp = floatFunction("LogSigmoid", func(x graph.Tensor) graph.Tensor { return Neg(Softplus(Neg(x))) }, nil)
	softsignOp = sloped("Softsign",
		func(x graph.Tensor) graph.Tensor { return Div(x, Add(1, Abs(x))) },
		func(x graph.Tensor) graph.Tensor { return Square(Reciprocal(Add(1, Abs(x)))) })
	siluOp = sloped("SiLU",
		func(x graph.Tensor) graph.Tensor { return gated(x, x) },
		func(x graph.Tensor) graph.Tensor { return gatedSlope(x, x) })
	geluOp = sloped("GELU",
		func(x graph.Tensor) graph.Tensor { return Mul(x, normalCDF(x)) },
		func(x graph.Tensor) graph.Tensor {
			return Add(normalCDF(x), Mul(Mul(x, 1/(math.Sqrt2*math.SqrtPi)), Exp(Mul(Mul(x, -0.5), x))))
		})
	geluTanhOp = sloped("GELUTanh",
		func(x graph.Tensor) graph.Tensor { return gated(x, geluCubic(x, 1)) },
		func(x graph.Tensor) graph.Tensor {
			x = Clamp(x, -30, 30) // beyond which the slope is 0 or 1, and the cubic would overflow
			return gatedSlope(geluCubic(x, 1), geluCubic(x, 3))
		})
	mishOp = sloped("Mish", mish, mishSlope)
}

func prelu(_ []int, in []graph.Tensor) graph.Tensor {
	x, weight := in[0], in[1]
	domain(floats).require(x, weight)
	if weight.Rank() <= 1 && weight.Len() == 1 {
		return leakyReLUOp.Apply(nil, x, Reshape(weight))
	}
	if x.Rank() < 2 || weight.Rank() != 1 || weight.Len() != x.Dim(1) {
		refuse("the weight must have one element, or one for each channel along axis 1")
	}
	return leakyReLUOp.Apply(nil, x, alongAxis(weight, 1, x.Rank()))
}

func elu(x, alpha graph.Tensor) graph.Tensor { return Where(Greater(x, 0), x, Mul(alpha, Expm1(x))) }

func eluSlope(x, alpha graph.Tensor) graph.Tensor {
	return Where(LessEqual(x, 0), Mul(alpha, Exp(ClampMax(x, 0))), 1)
}

// gated returns x × Sigmoid(gate), with one division.
func gated(x, gate graph.Tensor) graph.Tensor { return Div(x, Add(1, Exp(Neg(gate)))) }

// gatedSlope returns the derivative of x × Sigmoid(gate), given x times the derivative of gate.
func gatedSlope(gate, growth graph.Tensor) graph.Tensor {
	s := Sigmoid(gate)
	return Mul(s, Add(1, Mul(growth, Sub(1, s))))
}

func normalCDF(x graph.Tensor) graph.Tensor { return Add(0.5, Mul(0.5, Erf(Mul(x, 1/math.Sqrt2)))) }

// geluCubic returns twice the argument of the Tanh in GELUTanh, with its cubic term times weight.
// That form of the gate is Sigmoid(2u), which equals (1 + Tanh(u)) / 2 and costs less.
func geluCubic(x graph.Tensor, weight float64) graph.Tensor {
	const linear = 2 * math.Sqrt2 / math.SqrtPi
	return Mul(x, Add(linear, Mul(weight*linear*0.044715, Square(x))))
}

// Tanh(Softplus(x)) is n / (n + 2), where n = e × (e + 2) and e = Exp(x). It is 1 from here on.
const mishSaturation = 20

func mish(x graph.Tensor) graph.Tensor {
	e := Exp(ClampMax(x, mishSaturation))
	n := Mul(e, Add(e, 2))
	return Mul(x, Div(n, Add(n, 2)))
}

func mishSlope(x graph.Tensor) graph.Tensor {
	x = Clamp(x, -1000, mishSaturation) // Exp is 0 by the lower bound
	e := Exp(x)
	n := Mul(e, Add(e, 2))
	r := Reciprocal(Add(n, 2))
	return Add(Mul(n, r), Mul(Mul(x, Mul(e, r)), Mul(4, Mul(Add(e, 1), r))))
}
