package data_test

import (
	"fmt"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

func Example() {
	inputs, labels := graph.New(make([]float32, 7*2), 7, 2), graph.New([]int{0, 1, 1, 0, 1, 0, 0})
	loader := data.NewLoader(inputs, labels, 3)
	for x, y := range loader.Batches() {
		fmt.Println(x.Shape(), y.Shape())
	}
	// Output:
	// [3 2] [3]
	// [3 2] [3]
	// [1 2] [1]
}
