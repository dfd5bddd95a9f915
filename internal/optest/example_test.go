package optest_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/optest"
)

func ExampleStrided() {
	x := graph.New([]float32{1, 2, 3, 4}, 2, 2)
	fmt.Println(optest.Differ([]graph.Tensor{x}, []graph.Tensor{optest.Strided(x)}))
	// Output: <nil>
}
