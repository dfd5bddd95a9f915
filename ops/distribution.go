package ops

import (
	"math"
	"math/bits"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
)

var (
	uniformOp, normalOp, randIntOp, randPermOp, bernoulliOp, multinomialOp *graph.Op
	checkProbabilityOp, checkWeightsOp, checkSupportOp                     *graph.Op
)

// Uniform is [Rand] for the range [low, high).
func Uniform(t *graph.Tape, d graph.DType, low, high float64, shape ...int) graph.Tensor {
	requireFloat("Uniform", d)
	from, to := operandOf(low).as(d), operandOf(high).as(d)
	if !(low <= high) || !finiteIn(max(d, graph.Float32), to.Item()-from.Item()) {
		graph.Fail("Uniform", nil, "[%v, %v) is not a range that %v can span", low, high, d)
	}
	return uniformOp.Apply(shape, keyFor(t, shape), from, to)
}

// Randn is [Rand] for the standard normal distribution.
func Randn(t *graph.Tape, d graph.DType, shape ...int) graph.Tensor {
	requireFloat("Randn", d)
	return Normal(t, d, 0, 1, shape...)
}

// Normal is [Rand] for the normal distribution with this mean and standard deviation.
func Normal(t *graph.Tape, d graph.DType, mean, std float64, shape ...int) graph.Tensor {
	requireFloat("Normal", d)
	if !(std >= 0) || !finiteIn(d, std) || !finiteIn(d, mean) {
		graph.Fail("Normal", nil, "no distribution in %v has mean %v and standard deviation %v", d, mean, std)
	}
	return normalOp.Apply(shape, keyFor(t, shape), keyFor(t, shape), operandOf(mean).as(d), operandOf(std).as(d))
}

// RandInt is [Rand] for the int64s in [low, high).
func RandInt(t *graph.Tape, low, high int64, shape ...int) graph.Tensor {
	if low >= high {
		graph.Fail("RandInt", nil, "there is no integer in [%d, %d)", low, high)
	}
	width := uint64(high - low)
	attr := append(append(make([]int, 0, 8), flag(width > 1<<32)), shape...)
	if width > 1<<32 {
		shape = append(shape[:len(shape):len(shape)], 2) // each takes two numbers
	}
	return randIntOp.Apply(attr, keyFor(t, shape), graph.Scalar(low), graph.Scalar(width))
}

// RandPerm returns the int64s from 0 to n-1 in a random order. The tape may be nil, as for [Rand].
func RandPerm(t *graph.Tape, n int) graph.Tensor { return randPermOp.Apply([]int{n}, randomKey(t)) }

// Bernoulli returns, in the type and shape of p, 1 with probability p and otherwise 0.
// The tape may be nil, as for [Rand].
func Bernoulli(t *graph.Tape, p graph.Tensor) graph.Tensor {
	return bernoulliOp.Apply(nil, keyOver(t, p, graph.Tensor.Shape), p)
}

// Multinomial draws n int64 indices along the last axis of weights, each in proportion to its
// weight. Without replacement, a row has no index twice. The tape may be nil, as for [Rand].
func Multinomial(t *graph.Tape, weights graph.Tensor, n int, replacement bool) graph.Tensor {
	key := keyOver(t, weights, func(weights graph.Tensor) []int {
		if weights.Rank() > 0 && (replacement || n == 1) {
			return resized(weights, weights.Rank()-1, n)
		}
		return weights.Shape()
	})
	return multinomialOp.Apply([]int{n, flag(replacement)}, key, weights)
}

// Categorical draws an int64 index along the last axis of logits, with the probabilities of their [Softmax].
// It also returns the logarithm of that index's probability, which has a gradient. Neither has the
// last axis. A logit of -Inf is never drawn. The tape may be nil, as for [Rand].
func Categorical(t *graph.Tape, logits graph.Tensor) (index, logProbability graph.Tensor) {
	all := LogSoftmax(logits, -1)
	index = Multinomial(t, Softmax(atLeastFloat32(logits), -1), 1, true)
	return Select(index, -1, 0), Select(Gather(all, -1, index), -1, 0)
}

func requireFloat(op string, d graph.DType) {
	if !d.Valid() || !d.IsFloat() {
		graph.Fail(op, nil, "%w", undefinedFor(d))
	}
}

func finiteIn(d graph.DType, v float64) bool {
	return math.Abs(operandOf(v).as(d).Item()) < math.Inf(1)
}

func init() {
	uniformOp = composite("Uniform", func(shape []int, in []graph.Tensor) graph.Tensor {
		low, high := atLeastFloat32(in[1]), atLeastFloat32(in[2])
		y := Cast(Add(low, Mul(uniform(in[0], low.DType(), shape), Sub(high, low))), in[1].DType())
		return Where(Less(y, in[2]), y, in[1]) // rounding may have reached the upper end
	}, noGradient)
	normalOp = composite("Normal", func(shape []int, in []graph.Tensor) graph.Tensor { // by Box and Muller's method
		mean, std := atLeastFloat32(in[2]), atLeastFloat32(in[3])
		radius := Sqrt(Mul(2, exponential(in[0], std.DType(), shape)))
		angle := Mul(2*math.Pi, uniform(in[1], std.DType(), shape))
		return Cast(Add(mean, Mul(std, Mul(radius, Cos(angle)))), in[2].DType())
	}, noGradient)
	randIntOp = composite("RandInt", randInt, nil)
	randPermOp = graph.Register(graph.OpDef{
		Name: "RandPerm", Func: shuffled, Implicit: true,
		Shape: func(n []int, _ []graph.Type) ([]graph.Type, error) {
			return []graph.Type{{DType: graph.Int64, Shape: n}}, nil
		},
	})
	checkProbabilityOp = requirement("CheckProbability", "a probability is not between 0 and 1")
	bernoulliOp = composite("Bernoulli", func(_ []int, in []graph.Tensor) graph.Tensor {
		domain(floats).require(in[1])
		p := atLeastFloat32(in[1])
		checkProbabilityOp.Apply(nil, And(GreaterEqual(p, 0), LessEqual(p, 1)))
		return Where(Less(uniform(in[0], p.DType(), p.Shape()), p), number(1, in[1]), 0)
	}, noGradient)
	checkWeightsOp = requirement("CheckWeights", "a weight is negative or not finite")
	checkSupportOp = requirement("CheckSupport", "a row has too few positive weights to draw from")
	multinomialOp = composite("Multinomial", multinomial, nil)
}

// shuffled makes a permutation by Fisher and Yates's method, which puts each number in a random place so far.
func shuffled(n []int, in []graph.Tensor) ([]graph.Tensor, error) {
	key, order := graph.Values[uint64](in[0])[0], make([]int64, n[0])
	for i := range order {
		j, _ := bits.Mul64(backends.Mix(key, uint64(i)), uint64(i+1))
		order[i] = order[j]
		order[j] = int64(i)
	}
	return []graph.Tensor{graph.Wrap(order)}, nil
}

// exponential draws from the exponential distribution with mean 1.
func exponential(key graph.Tensor, d graph.DType, shape []int) graph.Tensor {
	return Neg(Log(Sub(1, uniform(key, d, shape))))
}

func randInt(attr []int, in []graph.Tensor) graph.Tensor {
	wide, shape, key, low, width := attr[0] == flag(true), attr[1:], in[0], in[1], in[2]
	if !wide {
		return Add(low, Cast(Mul(uniform(key, graph.Float64, shape), Cast(width, graph.Float64)), graph.Int64))
	}
	// One float64 has too few bits for such a range.
	halves := Unbind(Cast(Mul(uniform(key, graph.Float64, append(shape[:len(shape):len(shape)], 2)), float64(1<<32)), graph.Uint64), -1)
	return Add(low, Cast(rem(Add(Mul(halves[0], uint64(1<<32)), halves[1]), width), graph.Int64))
}

func multinomial(attr []int, in []graph.Tensor) graph.Tensor {
	n, replacement, key, weights := attr[0], attr[1] == flag(true), in[0], in[1]
	domain(floats).require(weights)
	if weights.Rank() == 0 {
		refuse("the weights have no axis of classes")
	}
	axis, needed := weights.Rank()-1, n
	if replacement {
		needed = 1
	}
	if n < 1 || needed > weights.Dim(axis) {
		refuse("there is no drawing %d from %d classes", n, weights.Dim(axis))
	}
	weights = Cast(weights, graph.Float64)
	checkWeightsOp.Apply(nil, And(GreaterEqual(weights, 0), IsFinite(weights)))
	positive := Greater(weights, 0)
	checkSupportOp.Apply(nil, GreaterEqual(Sum(positive, axis), needed))
	weights = Div(weights, MaxKeep(weights, axis)) // so that their sum is finite
	if needed == 1 {
		sums := CumSum(weights, axis)
		return countUpTo(sums, Mul(uniform(key, graph.Float64, resized(weights, axis, n)), Slice(sums, axis, -1, math.MaxInt)))
	}
	// The classes race, each at the rate of its weight.
	speeds := Where(positive, Div(weights, Abs(exponential(key, graph.Float64, weights.Shape()))), -1)
	return orderOp.Apply([]int{axis, flag(true), n}, speeds)
}

// countUpTo finds by bisection how many of the elements along the last axis of sorted are at most
// each target. The last of them must be larger than every target.
func countUpTo(sorted, targets graph.Tensor) graph.Tensor {
	axis, last := sorted.Rank()-1, sorted.Dim(-1)-1
	found := expandLike(beside(targets, graph.Scalar(0)), targets)
	for step := 1 << bits.Len(uint(last)) / 2; step > 0; step /= 2 {
		probe := take(sorted, axis, Minimum(Add(found, step-1), last))
		found = Where(LessEqual(probe, targets), Add(found, step), found)
	}
	return found
}
