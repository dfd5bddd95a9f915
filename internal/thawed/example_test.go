package thawed_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/thawed"
)

func Example() {
	v := graph.NewVar(graph.Scalar(1.0))
	_, _ = graph.Run(func(t *graph.Tape) graph.Tensor {
		x := t.Read(v)
		thawed.Note(v)
		fmt.Println(thawed.Orphan(t) == v)
		thawed.Adopt(v)
		fmt.Println(thawed.Orphan(t) == v)
		return x
	})
	// Output:
	// true
	// false
}
