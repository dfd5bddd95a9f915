package ops

import "github.com/tapir/tapir/graph"

var varOp, biasedVarOp, stdOp *graph.Op

// Var returns the variance of the floats x along the axes, or of all of them. It divides by one
// less than their number.
func Var(x graph.Tensor, axes ...int) graph.Tensor { return reduce(varOp, x, false, axes) }

// VarKeep is [Var], but leaves the axes with size 1.
func VarKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(varOp, x, true, axes) }

// BiasedVar is [Var], but divides by the number of elements.
func BiasedVar(x graph.Tensor, axes ...int) graph.Tensor { return reduce(biasedVarOp, x, false, axes) }

// BiasedVarKeep is [BiasedVar], but leaves the axes with size 1.
func BiasedVarKeep(x graph.Tensor, axes ...int) graph.Tensor {
	return reduce(biasedVarOp, x, true, axes)
}

// Std returns the square root of [Var]. Where that is 0, so is its gradient.
func Std(x graph.Tensor, axes ...int) graph.Tensor { return reduce(stdOp, x, false, axes) }

// StdKeep is [Std], but leaves the axes with size 1.
func StdKeep(x graph.Tensor, axes ...int) graph.Tensor { return reduce(stdOp, x, true, axes) }

func init() {
	varOp = floatReduction("Var", func(x graph.Tensor, axes []int) graph.Tensor { return variance(x, axes, 1) })
	biasedVarOp = floatReduction("BiasedVar", func(x graph.Tensor, axes []int) graph.Tensor { return variance(x, axes, 0) })
	stdOp = floatReduction("Std", func(x graph.Tensor, axes []int) graph.Tensor { return flatAtZero(variance(x, axes, 1), Sqrt) })
}

func variance(x graph.Tensor, axes []int, correction int) graph.Tensor {
	n := count(x, axes)
	deviation := Sub(x, Div(reduceSumOp.Apply(axes, x), n))
	return Div(reduceSumOp.Apply(axes, Square(deviation)), max(n-correction, 0))
}

// flatAtZero returns power(x), with a slope of 0 and not infinity where x is 0.
func flatAtZero(x graph.Tensor, power func(graph.Tensor) graph.Tensor) graph.Tensor {
	zero := Equal(x, 0)
	return Where(zero, power(beside(x, number(0, x))), power(Where(zero, 1, x)))
}
