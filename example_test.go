package tapir_test

import (
	"fmt"
	"log"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// The README quotes this.
func Example() {
	x := graph.New([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2)
	y := graph.New([]int{0, 1, 1, 0})

	graph.Seed(1)
	model := layers.NewSequential(layers.NewLinear(2, 16), layers.NewTanh(), layers.NewLinear(16, 2))
	opt := optim.NewAdam(layers.Params(model), 0.05)
	for range 200 {
		_, err := opt.Step(func(t *graph.Tape) graph.Tensor {
			return ops.CrossEntropy(model.Forward(t, x), y)
		})
		if err != nil {
			log.Fatal(err)
		}
	}

	classes, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.ArgMax(model.Forward(t, x), 1) })
	fmt.Println(classes, err)
	// Output: [0 1 1 0] <nil>
}
