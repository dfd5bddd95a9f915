package recipes_test

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func Example_lowRankAdaptation() {
	dir, err := os.MkdirTemp("", "recipe")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	modelPath, adapterPath := filepath.Join(dir, "model.onnx"), filepath.Join(dir, "adapters.safetensors")
	graph.Seed(1)
	x, labels := bars(4)
	original := layers.NewSequential(layers.NewFlatten(), layers.NewLinear(16, 16), layers.NewTanh(), layers.NewLinear(16, 4))
	check(onnx.Save(modelPath, original, x))

	model, err := onnx.Load(modelPath)
	check(err)
	adapters := layers.Adapt(model, 2, 4)
	opt := optim.NewAdam(layers.Params(model), 0.02)
	for range 100 {
		_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.CrossEntropy(model.Forward(t, x), labels) })
		check(err)
	}
	check(weights.Save(adapterPath, adapters))

	report, err := weights.Load(adapterPath, layers.Adapt(original, 2, 4))
	check(err)
	check(layers.MergeAdapters(original))

	fmt.Println(report.Loaded)
	fmt.Println(graph.Run(func(t *graph.Tape) graph.Tensor { return ops.ArgMax(original.Forward(t, x), 1) }))
	// Output:
	// [1.lora_A.weight 1.lora_B.weight 1.lora_alpha 3.lora_A.weight 3.lora_B.weight 3.lora_alpha]
	// [0 1 2 3] <nil>
}
