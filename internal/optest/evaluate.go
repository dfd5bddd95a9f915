package optest

import (
	"slices"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
	"github.com/tapir/tapir/ops"
)

// The element counts of timed cases under test. Neither fits a vector width; only the first is recorded.
const (
	smallCount = 35
	largeCount = 301
)

var onReference = graph.On(reference.Device{})

// Devices returns, by name, the devices that must agree with the reference: the processor, with
// each instruction set that it has.
func Devices() map[string]backends.Device {
	devices := map[string]backends.Device{}
	for _, isa := range []string{"avx512", "avx2", "neon", "none"} {
		if device, err := cpu.New(isa); err == nil {
			devices[isa] = device
		}
	}
	return devices
}

// Pass runs f on xs in one training pass, and returns all its results. Random draws are always the same.
func Pass(f func(xs []graph.Tensor) []graph.Tensor, xs []graph.Tensor, options ...graph.Option) ([]graph.Tensor, error) {
	var results []graph.Tensor
	_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		results = f(mapped(xs, t.Watch))
		for _, y := range results {
			t.Keep(y)
		}
		return graph.Tensor{}
	}, append([]graph.Option{graph.Training(), graph.WithStream(graph.NewStream(1))}, options...)...)
	return results, err
}

// Strided returns a view equal to x, with an offset, gaps between its elements, and its axes in reverse order.
func Strided(x graph.Tensor) graph.Tensor {
	var reversed []int
	for axis := range x.Rank() {
		reversed = append(reversed, -1-axis)
	}
	x = ops.Unsqueeze(ops.Permute(x, reversed...), -1)
	return ops.Permute(ops.Select(ops.Concat(-1, ops.OnesLike(x), x), -1, 1), reversed...)
}

// An instance is a case at one size and float type.
type instance struct {
	opcases.Case
	xs      []graph.Tensor
	weights []graph.Tensor // the gradient that each float result is given
	places  []int          // of the differentiated inputs
}

func instantiate(c opcases.Case, n int, d graph.DType) (in instance, err error) {
	var ys []graph.Tensor
	if err := graph.Try(func() { in = instance{Case: c, xs: c.Tensors(n, d)} }); err != nil {
		return in, err
	}
	if ys, err = Pass(c.Op, in.xs); err != nil {
		return in, err
	}
	if in.weights = noiseLike(floats(ys), 0); len(in.weights) > 0 {
		in.places = c.Differentiated(n)
	}
	return in, nil
}

// operands returns the inputs, then the weights.
func (in instance) operands() []graph.Tensor { return slices.Concat(in.xs, in.weights) }

// withGradients returns, given the operands, the op's results and then its gradients.
func (in instance) withGradients(operands []graph.Tensor) []graph.Tensor {
	ys := in.Op(operands[:len(in.xs)])
	if len(in.places) == 0 {
		return ys
	}
	return slices.Concat(ys, autodiff.Grad(dot(floats(ys), operands[len(in.xs):]), pick(operands, in.places)...))
}

// dot returns the sum of all the products of the elements of as and bs.
func dot(as, bs []graph.Tensor) graph.Tensor {
	total := ops.Sum(ops.Mul(as[0], bs[0]))
	if len(as) == 1 {
		return total
	}
	return ops.Add(total, dot(as[1:], bs[1:]))
}

func noiseLike(xs []graph.Tensor, seed uint64) []graph.Tensor {
	return mapped(xs, func(x graph.Tensor) graph.Tensor {
		seed++
		return opcases.Normal(x.Shape()...).Tensor(x.DType(), seed)
	})
}

func floats(xs []graph.Tensor) []graph.Tensor {
	return slices.DeleteFunc(slices.Clone(xs), func(x graph.Tensor) bool { return !x.DType().IsFloat() })
}

func pick(xs []graph.Tensor, places []int) []graph.Tensor {
	return mapped(places, func(i int) graph.Tensor { return xs[i] })
}

func mapped[A, B any](as []A, f func(A) B) []B {
	bs := make([]B, len(as))
	for i, a := range as {
		bs[i] = f(a)
	}
	return bs
}
