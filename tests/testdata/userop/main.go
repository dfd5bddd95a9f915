// Userop defines ops as a user of tapir does, in a module of its own.
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

var composed = graph.Register(graph.OpDef{
	Name: "user.Composed",
	Expand: func(_ []int, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{ops.Mul(in[0], ops.Square(in[0]))}
	},
})

var inGo = graph.Register(graph.OpDef{
	Name:  "user.InGo",
	Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
	Func: func(_ []int, in []graph.Tensor) ([]graph.Tensor, error) {
		return []graph.Tensor{graph.Scalar(math.Pow(in[0].Item(), 3))}, nil
	},
	Grad: func(n graph.Node, _ int, dy []graph.Tensor) graph.Tensor {
		return ops.Mul(dy[0], ops.Mul(3, ops.Square(n.In(0))))
	},
})

// main prints x³ and its first two derivatives at 2 and at 3, by each op.
func main() {
	for _, cube := range []*graph.Op{composed, inGo} {
		table, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			return autodiff.Vmap(t, func(x []graph.Tensor) graph.Tensor {
				y := cube.Apply(nil, x[0])
				dy := autodiff.Grad(y, x[0])[0]
				return ops.Stack(0, y, dy, autodiff.Grad(dy, x[0])[0])
			}, graph.New([]float64{2, 3}))
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(cube.Def().Name, graph.Values[float64](table))
	}
}
