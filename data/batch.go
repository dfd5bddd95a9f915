package data

import (
	"context"
	"fmt"
	"slices"

	"github.com/tapir/tapir/graph"
)

// A Batch is examples stacked along a new first axis.
type Batch struct {
	X, Y    graph.Tensor // Y is the zero Tensor if the examples have no targets
	Numbers []int        // of the examples in their data set
}

// load makes the batch of the examples with these numbers.
func (l *Loader) load(ctx context.Context, numbers []int, seed, epoch uint64) (b Batch, err error) {
	examples := make([]Example, len(numbers))
	for i, number := range numbers {
		if err := ctx.Err(); err != nil {
			return Batch{}, err
		}
		if examples[i], err = transformed(l.set, number, l.transforms, seed, epoch); err != nil {
			return Batch{}, err
		}
	}
	xs, ys := make([]graph.Tensor, len(examples)), make([]graph.Tensor, len(examples))
	for i, e := range examples {
		if first := examples[0]; !alike(e.X, first.X) || !alike(e.Y, first.Y) {
			return Batch{}, fmt.Errorf("%s is %s, and cannot share a batch with %s, which is %s",
				e.describe(numbers[i]), e.types(), first.describe(numbers[0]), first.types())
		}
		xs[i], ys[i] = e.X, e.Y
	}
	b.Numbers = slices.Clone(numbers)
	err = graph.Try(func() {
		if b.X = graph.CopyStack(xs); ys[0].Defined() {
			b.Y = graph.CopyStack(ys)
		}
	})
	return b, err
}

func alike(a, b graph.Tensor) bool {
	return a.Defined() == b.Defined() && (!a.Defined() || a.DType() == b.DType() && a.SameShape(b))
}

func (e Example) types() string {
	if !e.Y.Defined() {
		return fmt.Sprintf("%v%v with no target", e.X.DType(), e.X.Shape())
	}
	return fmt.Sprintf("%v%v with target %v%v", e.X.DType(), e.X.Shape(), e.Y.DType(), e.Y.Shape())
}
