package opcases

import (
	"math"
	"math/rand/v2"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An Input describes one operand of a case.
type Input struct {
	Shape []int
	DType graph.DType
	Typed bool // whether it has DType, and not the float type under test
	Fixed bool // whether no gradient is taken for it

	values func(r *rand.Rand, n int) []float64
}

type in = []Input

// Tensor returns the input, with floats of type d. A seed gives the same values on every machine.
func (input Input) Tensor(d graph.DType, seed uint64) T {
	if input.Typed {
		d = input.DType
	}
	values := input.values(rand.New(rand.NewPCG(seed, 0)), graph.Type{Shape: input.Shape}.Len())
	return ops.Cast(ops.Reshape(graph.New(values), input.Shape...), d)
}

// as gives the input an element type of its own.
func (input Input) as(d graph.DType) Input { input.DType, input.Typed = d, true; return input }

// fixed makes the input a constant, such as a target or a running statistic.
func (input Input) fixed() Input { input.Fixed = true; return input }

// shaped gives literal values a shape.
func (input Input) shaped(shape ...int) Input { input.Shape = shape; return input }

// A distribution makes an input of any shape.
type distribution func(shape ...int) Input

// drawn returns the distribution of independent draws. They are rounded to float32, so that both
// float types see the same numbers.
func drawn(draw func(r *rand.Rand) float64) distribution {
	return func(shape ...int) Input {
		return Input{Shape: shape, DType: graph.Float64, values: func(r *rand.Rand, n int) []float64 {
			values := make([]float64, n)
			for i := range values {
				values[i] = float64(float32(draw(r)))
			}
			return values
		}}
	}
}

// Normal is bell-shaped, with mean 0 and variance 1, and within ±3.
func Normal(shape ...int) Input { return normal(shape...) }

var (
	normal   = drawn(func(r *rand.Rand) float64 { return 2 * (r.Float64() + r.Float64() + r.Float64() - 1.5) })
	positive = between(0.25, 3)
)

// between is uniform over a range.
func between(low, high float64) distribution {
	return drawn(func(r *rand.Rand) float64 { return math.FMA(high-low, r.Float64(), low) })
}

// integers is uniform over the int64s in [low, high).
func integers(low, high int) distribution {
	whole := drawn(func(r *rand.Rand) float64 { return float64(low + r.IntN(high-low)) })
	return func(shape ...int) Input { return whole(shape...).as(graph.Int64) }
}

// below gives indices into an axis of size n.
func below(n int) distribution { return integers(0, n) }

// bools are true half of the time.
func bools(shape ...int) Input { return below(2)(shape...).as(graph.Bool) }

// distinct shuffles values that are evenly spaced around zero, and not zero. As an integer type,
// use [permutation].
func distinct(shape ...int) Input {
	return shuffled(shape, func(i, n int) float64 { return float64(float32(float64(4*i+1-2*n) / float64(n))) })
}

// permutation shuffles the int64s from 0 up.
func permutation(shape ...int) Input {
	return shuffled(shape, func(i, _ int) float64 { return float64(i) }).as(graph.Int64)
}

func shuffled(shape []int, value func(i, n int) float64) Input {
	return Input{Shape: shape, DType: graph.Float64, values: func(r *rand.Rand, n int) []float64 {
		values := make([]float64, n)
		for at, i := range r.Perm(n) {
			values[at] = value(i, n)
		}
		return values
	}}
}

var inf, nan = math.Inf(1), math.NaN()

// literal is a vector of these values.
func literal(values ...float64) Input {
	return Input{Shape: []int{len(values)}, DType: graph.Float64, values: func(*rand.Rand, int) []float64 { return values }}
}

// vectors gives a timed case one vector of n elements from each distribution.
func vectors(each ...distribution) func(n int) in {
	return alike(each, func(n int) []int { return []int{n} })
}

// matrices gives a timed case one nearly square matrix of about n elements from each distribution.
func matrices(each ...distribution) func(n int) in {
	return alike(each, func(n int) []int { return []int{side(n, 2), n / side(n, 2)} })
}

func alike(each []distribution, shape func(n int) []int) func(n int) in {
	return func(n int) (inputs in) {
		for _, d := range each {
			inputs = append(inputs, d(shape(n)...))
		}
		return inputs
	}
}

// side returns the side, at least 1, of a cube of this rank that has at most about n elements.
func side(n, rank int) int { return max(int(math.Pow(float64(n), 1/float64(rank))+1e-9), 1) }
