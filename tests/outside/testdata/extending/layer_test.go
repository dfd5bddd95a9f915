package extending

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// Center subtracts the mean of each feature, and scales what is left.
type Center struct {
	Gain *graph.Var
	Mean *graph.Var `tapir:",buffer"`
}

func NewCenter(width int) *Center {
	return &Center{
		Gain: graph.NewVar(ops.Ones(graph.Float32, width)),
		Mean: graph.NewVar(ops.Zeros(graph.Float32, width)),
	}
}

func (c *Center) Forward(t *graph.Tape, x graph.Tensor) graph.Tensor {
	mean := t.Read(c.Mean)
	if t.Training() {
		batchMean := ops.Mean(x, 0)
		t.Assign(c.Mean, ops.Add(ops.Mul(0.9, mean), ops.Mul(0.1, batchMean)))
		mean = batchMean
	}
	return ops.Mul(ops.Sub(x, mean), t.Read(c.Gain))
}

// The centered batch is ±1, so the loss is the square of the gain.
func ExampleCenter() {
	center, x := NewCenter(1), graph.New([]float32{4, 6}, 2, 1)
	model := layers.NewSequential(center)
	loss, err := optim.NewSGD(layers.Params(model), 0.25).Step(func(t *graph.Tape) graph.Tensor {
		return ops.Mean(ops.Square(model.Forward(t, x)))
	})
	fmt.Println(loss, center.Gain.Value(), center.Mean.Value(), err)
	y, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Flatten(model.Forward(t, x), 0) })
	fmt.Println(y, len(layers.Params(model)), len(layers.Vars(model)), err)
	// Output:
	// 1 [0.5] [0.5] <nil>
	// [1.75 2.75] 1 2 <nil>
}
