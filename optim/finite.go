package optim

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// These stand in the place of a parameter's number, in the attributes of the ops below.
const (
	theLoss = -1 - iota
	theNorm
	theResult
	theSquare
)

// A guard is scratch space for checking that values are finite.
type guard struct {
	numbers []int
	checked []graph.Tensor
}

// requireFinite makes the pass fail unless the loss and all the gradients are finite.
func (g *guard) requireFinite(loss graph.Tensor, grads []graph.Tensor) {
	g.numbers, g.checked = append(g.numbers[:0], theLoss), append(g.checked[:0], loss)
	for i, grad := range grads {
		if grad.Defined() {
			g.numbers, g.checked = append(g.numbers, i), append(g.checked, grad)
		}
	}
	guardOp.Apply(g.numbers, g.checked...)
}

// guardOp takes the loss and the gradients, and for each, the number of its parameter.
var guardOp = graph.Register(graph.OpDef{
	Name:     "Step",
	Implicit: true,
	Expand: func(numbers []int, in []graph.Tensor) []graph.Tensor {
		for i, x := range in {
			requireOp.Apply(append([]int{numbers[i]}, x.Shape()...), ops.Less(ops.Abs(x), math.Inf(1)))
		}
		return nil
	},
})

// finiteSquares returns a sum of squared gradients, and fails the pass if it has overflowed: its parameter would never move again.
func finiteSquares(sum graph.Tensor) graph.Tensor {
	requireOp.Apply([]int{theSquare}, ops.Less(sum, math.Inf(1)))
	return sum
}

// requireOp has a parameter's number and shape as its attributes.
var requireOp = graph.Register(graph.OpDef{
	Name:      "RequireFinite",
	Primitive: backends.Require,
	Shape:     func([]int, []graph.Type) ([]graph.Type, error) { return nil, nil },
	Explain: func(attr []int, _ int64) error {
		switch attr[0] {
		case theLoss:
			return fmt.Errorf("the loss is %w", ErrNotFinite)
		case theResult:
			return fmt.Errorf("a new parameter is %w", ErrNotFinite)
		case theSquare:
			return fmt.Errorf("the square of a gradient is %w", ErrNotFinite)
		case theNorm:
			return fmt.Errorf("the squared norm of the gradients is %w", ErrNotFinite)
		}
		return fmt.Errorf("the gradient of parameter %d, of shape %v, is %w", attr[0], attr[1:], ErrNotFinite)
	},
})

// ErrNotFinite is the cause of a step's failure when its loss, a gradient or some new state is NaN or infinite.
// The step has changed nothing, unless it was [InPlace], so a training loop may skip the batch and carry on.
var ErrNotFinite = backends.ErrNotFinite
