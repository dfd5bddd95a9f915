package opcases_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/opcases"
)

func ExampleNormal() {
	x := opcases.Normal(2, 3).Tensor(graph.Float64, 1)
	fmt.Println(x.DType(), x.Shape())
	// Output: float64 [2 3]
}
