package layers_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

func Example() {
	model := layers.NewSequential(
		layers.NewConv2D(1, 4, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewFlatten(), layers.NewLinear(4*4*4, 10),
	)
	images := ops.Zeros(graph.Float32, 2, 1, 8, 8)
	logits, err := graph.Run(func(t *graph.Tape) graph.Tensor { return model.Forward(t, images) })
	fmt.Println(logits.Shape(), err)
	// Output: [2 10] <nil>
}

func ExampleVars() {
	model := struct {
		Body      *layers.Sequential
		Head      *layers.Linear `tapir:"fc"`
		InputMean *graph.Var     `tapir:",buffer"`
	}{
		Body:      layers.NewSequential(layers.NewLinear(2, 8), layers.NewTanh()),
		Head:      layers.NewLinear(8, 1).WithoutBias(),
		InputMean: graph.NewVar(graph.New([]float32{0, 0})),
	}
	for _, v := range layers.Vars(model) {
		fmt.Println(v.Path, v.Var.Type(), v.Trainable)
	}
	// Output:
	// body.0.weight float32[8 2] true
	// body.0.bias float32[8] true
	// fc.weight float32[1 8] true
	// input_mean float32[2] false
}

func ExampleSummary() {
	left, right := layers.NewLinear(4, 3), layers.NewLinear(4, 3).WithoutBias()
	right.Weight = left.Weight
	layers.Freeze(left.Bias)
	fmt.Println(layers.Summary(layers.NewSequential(layers.NewParallel(1, 1, left, right), layers.NewReLU())))
	// Output:
	// Sequential                             15
	// ├─ 0: Parallel, from axis 1 to axis 1  15
	// │  ╠═ 0: Linear                        15
	// │  ║  ├─ weight: float32[3 4]          12
	// │  ║  └─ bias: float32[3], frozen      3
	// │  ╚═ 1: Linear
	// │     └─ weight: same as 0.0.weight
	// └─ 1: ReLU
	// 15 parameters, 12 trainable
}
