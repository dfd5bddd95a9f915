package data_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

func Example() {
	inputs, labels := graph.New(make([]float32, 7*2), 7, 2), graph.New([]int{0, 1, 1, 0, 1, 0, 0})
	loader := data.NewLoader(data.Tensors(inputs, labels), 3, data.Prefetch(2))
	for loader.Epoch() < 2 {
		for batch, err := range loader.Batches(context.Background()) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(loader.Step(), batch.X.Shape(), batch.Y.Shape())
		}
	}
	// Output:
	// 1 [3 2] [3]
	// 2 [3 2] [3]
	// 3 [1 2] [1]
	// 4 [3 2] [3]
	// 5 [3 2] [3]
	// 6 [1 2] [1]
}
