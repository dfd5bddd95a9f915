package tapir_test

import (
	"fmt"
	"log"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// The README has the same program.
func Example() {
	x, y := graph.New([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2), graph.New([]int{0, 1, 1, 0})
	model := layers.NewSequential(layers.NewLinear(2, 16), layers.NewTanh(), layers.NewLinear(16, 2))
	opt := optim.NewAdam(layers.Params(model), 0.05)
	loss := func(t *graph.Tape) graph.Tensor { return ops.CrossEntropy(model.Forward(t, x), y) }
	for range 200 {
		if _, err := opt.Step(loss); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(graph.Run(func(t *graph.Tape) graph.Tensor { return ops.ArgMax(model.Forward(t, x), 1) }))
	// Output: [0 1 1 0] <nil>
}
