package ops

import (
	"math"
	"slices"
	"strings"

	"github.com/tapir/tapir/graph"
)

var einsumOp *graph.Op

// Einsum multiplies its operands and adds up the products, as an equation such as "bij,bjk->bik"
// says. Each letter names an axis, and those that the result lacks are summed over. A letter
// repeated within an operand takes a diagonal, "..." stands for any other axes, and axes of size 1
// broadcast. Without "->", the result has the "..." and then the letters used once, in order.
func Einsum(equation string, operands ...graph.Tensor) graph.Tensor {
	if len(operands) == 0 {
		graph.Fail("Einsum", nil, "there are no operands")
	}
	attr := make([]int, 0, 48)
	for _, r := range equation {
		if r != ' ' {
			attr = append(attr, int(r))
		}
	}
	return einsumOp.Apply(attr, operands...)
}

func init() { einsumOp = composite("Einsum", einsum, nil) }

func einsum(attr []int, in []graph.Tensor) graph.Tensor {
	domain(numeric).require(in...)
	var equation strings.Builder
	for _, r := range attr {
		equation.WriteRune(rune(r))
	}
	labels, result := parseEquation(equation.String(), in)

	// Every factor gets an axis for every label: those of the result, then those summed over.
	order, sizes := slices.Clone(result), map[label]int{}
	for i, x := range in {
		for axis, l := range labels[i] {
			if !slices.Contains(order, l) {
				order = append(order, l)
			}
			if size, seen := sizes[l]; !seen || size == 1 {
				sizes[l] = x.Dim(axis)
			} else if x.Dim(axis) != size && x.Dim(axis) != 1 {
				refuse("%v has sizes %d and %d", l, size, x.Dim(axis))
			}
		}
	}
	factors := make([]graph.Tensor, len(in))
	for i, x := range in {
		factors[i] = arrange(x, labels[i], order)
	}
	y := sumOfProducts(factors, len(result))
	return Reshape(y, y.Shape()[:len(result)]...)
}

// A label names an axis: by a letter, or, within an ellipsis, by a negative count from its end.
type label rune

func (l label) String() string {
	if l < 0 {
		return "an axis of the ellipsis"
	}
	return "axis " + string(rune(l))
}

// parseEquation returns the labels of the axes of each operand, and of the result.
func parseEquation(equation string, in []graph.Tensor) (operands [][]label, result []label) {
	left, right, explicit := strings.Cut(equation, "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(in) {
		refuse("%q has %d terms, for %d operands", equation, len(terms), len(in))
	}
	unnamed, uses := 0, map[label]int{}
	for i, term := range terms {
		rest := max(in[i].Rank()-len(parseTerm(term, 0)), 0)
		labels := parseTerm(term, rest)
		if len(labels) != in[i].Rank() {
			refuse("%q does not fit an operand of rank %d", term, in[i].Rank())
		}
		for _, l := range labels {
			uses[l]++
		}
		operands, unnamed = append(operands, labels), max(unnamed, rest)
	}
	if !explicit {
		right = "..."
		for l := label('A'); l <= 'z'; l++ {
			if uses[l] == 1 {
				right += string(rune(l))
			}
		}
	}
	result = parseTerm(right, unnamed)
	for i, l := range result {
		if uses[l] == 0 || slices.Contains(result[:i], l) {
			refuse("%v of the result is repeated, or is in no operand", l)
		}
	}
	return operands, result
}

// parseTerm returns the labels of a term whose ellipsis, if it has one, stands for this many axes.
func parseTerm(term string, unnamed int) (labels []label) {
	letters := func(s string) {
		for _, r := range s {
			if (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
				refuse("%q may have only letters and one ellipsis", term)
			}
			labels = append(labels, label(r))
		}
	}
	before, after, elided := strings.Cut(term, "...")
	letters(before)
	for i := -unnamed; elided && i < 0; i++ {
		labels = append(labels, label(i))
	}
	letters(after)
	return labels
}

// arrange returns x with one axis for each label of order, of size 1 where x lacks it.
func arrange(x graph.Tensor, labels, order []label) graph.Tensor {
	var axes, runs, steps, shape []int
	for _, l := range order {
		size, run, step := 1, 1, 0 // the axes with this label are joined into a run, whose diagonal has this step
		for axis := range labels {
			if labels[axis] != l {
				continue
			}
			if step > 0 && x.Dim(axis) != size {
				refuse("%v has sizes %d and %d in one operand", l, size, x.Dim(axis))
			}
			axes, size = append(axes, axis), x.Dim(axis)
			run, step = run*size, step*size+1
		}
		runs, steps, shape = append(runs, run), append(steps, step), append(shape, size)
	}
	x = Reshape(Permute(x, axes...), runs...)
	for axis, run := range runs {
		if run != shape[axis] {
			x = SliceStep(x, axis, 0, run, steps[axis])
		}
	}
	return x
}

// sumOfProducts multiplies factors of one rank and sums over all but the first kept axes, which
// it leaves with size 1. It always joins the pair whose product is the cheapest.
func sumOfProducts(factors []graph.Tensor, kept int) graph.Tensor {
	// private returns the summed axes that no factor has but i and j.
	private := func(i, j int) []int {
		return slices.DeleteFunc(span(kept, factors[i].Rank()), func(axis int) bool {
			for k, x := range factors {
				if k != i && k != j && x.Dim(axis) != 1 {
					return true
				}
			}
			return factors[i].Dim(axis) == 1 && factors[j].Dim(axis) == 1
		})
	}
	for i, x := range factors {
		if axes := private(i, i); len(axes) > 0 {
			factors[i] = reduceSumOp.Apply(axes, x)
		}
	}
	for len(factors) > 1 {
		i, j := cheapestPair(factors)
		if axes := private(i, j); len(axes) > 0 {
			factors[i] = contract(factors[i], factors[j], axes...)
		} else {
			factors[i] = Mul(factors[i], factors[j])
		}
		factors = slices.Delete(factors, j, j+1)
	}
	return factors[0]
}

func cheapestPair(factors []graph.Tensor) (first, second int) {
	least := math.Inf(1)
	for j, b := range factors {
		for i, a := range factors[:j] {
			cost := 1.0
			for axis := range a.Rank() {
				cost *= float64(max(a.Dim(axis), b.Dim(axis)))
			}
			if cost < least {
				first, second, least = i, j, cost
			}
		}
	}
	return first, second
}
