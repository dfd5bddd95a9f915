package recurrence_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers/internal/recurrence"
)

func ExampleRun() {
	hidden, _ := recurrence.Run(recurrence.Sequence{
		Cell:   recurrence.ReLU,
		Inputs: graph.New([]float32{1, 1, 1}, 3, 1, 1),
		Weight: graph.New([]float32{2}, 1, 1),
		State:  [2]graph.Tensor{graph.New([]float32{0}, 1, 1)},
	})
	fmt.Println(graph.Values[float32](hidden))
	// Output: [1 3 7]
}
