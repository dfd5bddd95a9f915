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
	Lengths []int        // of the inputs before padding, with [PadInputs]
	Numbers []int        // of the examples in their data set

	shard graph.Shard // of the whole batch, after [Loader.Shard]
}

// load makes the batch of the examples with these numbers.
func (l *Loader) load(ctx context.Context, numbers []int, choose choices) (b Batch, err error) {
	var first Example
	xs, ys := make([]graph.Tensor, len(numbers)), make([]graph.Tensor, len(numbers))
	for i, number := range numbers {
		if err := ctx.Err(); err != nil {
			return Batch{}, err
		}
		e, err := transformed(l.set, number, l.transforms, choose)
		if err != nil {
			return Batch{}, err
		}
		if i == 0 {
			first = e
		} else if !l.padX.fits(e.X, first.X) || !l.padY.fits(e.Y, first.Y) {
			return Batch{}, fmt.Errorf("%s is %s, and cannot share a batch with %s, which is %s",
				e.describe(number), e.types(), first.describe(numbers[0]), first.types())
		}
		xs[i], ys[i] = e.X, e.Y
	}
	b.Numbers = slices.Clone(numbers)
	err = graph.Try(func() {
		if b.X, b.Lengths = l.padX.stack(xs); first.Y.Defined() {
			b.Y, _ = l.padY.stack(ys)
		}
	})
	return b, err
}

func (e Example) types() string {
	if !e.Y.Defined() {
		return fmt.Sprintf("%v%v with no target", e.X.DType(), e.X.Shape())
	}
	return fmt.Sprintf("%v%v with target %v%v", e.X.DType(), e.X.Shape(), e.Y.DType(), e.Y.Shape())
}
