package graph_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func ExampleRun() {
	total := graph.NewVar(graph.New([]float32{0, 0}))
	for range 3 {
		_, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			t.Assign(total, ops.Add(t.Read(total), graph.New([]float32{1, 10})))
			return graph.Tensor{}
		})
		if err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println(total.Value())
	// Output: [3 30]
}

func ExampleTape_Keep() {
	var squares graph.Tensor
	sum, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		squares = t.Keep(ops.Square(t.Watch(graph.New([]float32{1, 2, 3}))))
		return ops.Sum(squares)
	})
	fmt.Println(squares, sum, err)
	// Output: [1 4 9] 14 <nil>
}

var cube = graph.Register(graph.OpDef{
	Name: "example.Cube",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{ops.Mul(in[0], ops.Square(in[0]))}
	},
})

func ExampleRegister() {
	fmt.Println(cube.Apply(nil, graph.New([]float32{1, 2, 3})))
	// Output: [1 8 27]
}
