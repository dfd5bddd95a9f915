package optim_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

func ExampleNewSGD() {
	w := graph.NewVar(graph.New([]float32{1, 2}))
	opt := optim.NewSGD([]*graph.Var{w}, 0.25)
	loss, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Square(t.Read(w))) })
	fmt.Println(loss, w.Value(), err)
	// Output: 5 [0.5 1] <nil>
}
