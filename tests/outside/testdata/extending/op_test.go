package extending

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

var cubeOp = graph.Register(graph.OpDef{
	Name: "mine.Cube",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{ops.Mul(in[0], ops.Square(in[0]))}
	},
})

func Cube(x graph.Tensor) graph.Tensor { return cubeOp.Apply(nil, x) }

var cubeRootOp = graph.Register(graph.OpDef{
	Name:  "mine.CubeRoot",
	Shape: func(attr []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
	Func: func(attr []int, in []graph.Tensor) ([]graph.Tensor, error) {
		values := graph.Values[float64](in[0])
		for i, v := range values {
			values[i] = math.Cbrt(v)
		}
		return []graph.Tensor{ops.Reshape(graph.New(values), in[0].Shape()...)}, nil
	},
	Grad: func(n graph.Node, i int, dy []graph.Tensor) graph.Tensor {
		return ops.Div(dy[0], ops.Mul(3, ops.Square(n.Out(0))))
	},
})

func CubeRoot(x graph.Tensor) graph.Tensor { return cubeRootOp.Apply(nil, x) }

func ExampleCubeRoot() {
	err := autodiff.CheckGrad(func(t *graph.Tape, xs []graph.Tensor) graph.Tensor {
		return CubeRoot(xs[0])
	}, graph.New([]float64{-2, 0.5, 8}))
	fmt.Println(err)
	// Output: <nil>
}

// Each op and its first two derivatives, at 1 and at 8.
func Example_vmapAndHigherOrders() {
	for _, op := range []func(graph.Tensor) graph.Tensor{Cube, CubeRoot} {
		table, err := graph.Run(func(t *graph.Tape) graph.Tensor {
			return autodiff.Vmap(t, func(x []graph.Tensor) graph.Tensor {
				y := op(x[0])
				dy := autodiff.Grad(y, x[0])[0]
				return ops.Stack(0, y, dy, autodiff.Grad(dy, x[0])[0])
			}, graph.New([]float64{1, 8}))
		})
		fmt.Printf("%.4g %v\n", graph.Values[float64](table), err)
	}
	// Output:
	// [1 3 6 512 192 48] <nil>
	// [1 0.3333 -0.2222 2 0.08333 -0.006944] <nil>
}
