package autodiff_test

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// show runs f in a pass, and prints the result.
func show(f func(t *graph.Tape) graph.Tensor) {
	y, err := graph.Run(f)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(y.Shape(), graph.Values[float64](y))
}

func ExampleValueAndGrad() {
	y, grads, err := autodiff.ValueAndGrad(func(t *graph.Tape, xs []graph.Tensor) graph.Tensor {
		return ops.Sum(ops.Square(xs[0]))
	}, graph.New([]float64{1, 2}))
	fmt.Println(y.Item(), graph.Values[float64](grads[0]), err)
	// Output: 5 [2 4] <nil>
}

func ExampleGrad() {
	show(func(t *graph.Tape) graph.Tensor {
		x := t.Watch(graph.New([]float64{1, 2}))
		dy := autodiff.Grad(ops.Sum(ops.Mul(x, ops.Square(x))), x)[0] // 3x²
		return autodiff.Grad(ops.Sum(dy), x)[0]                       // 6x
	})
	// Output: [2] [6 12]
}

func ExampleJVP() {
	show(func(t *graph.Tape) graph.Tensor {
		x, v := t.Watch(graph.New([]float64{1, 2})), graph.New([]float64{10, 1})
		return autodiff.JVP(ops.Square(x), []graph.Tensor{x}, []graph.Tensor{v})
	})
	// Output: [2] [20 4]
}

func ExampleHessian() {
	show(func(t *graph.Tape) graph.Tensor {
		x := t.Watch(graph.New([]float64{1, 2}))
		return autodiff.Hessian(ops.Square(ops.Prod(x)), x)
	})
	// Output: [2 2] [8 8 8 2]
}

func ExampleVmap() {
	weight := graph.NewVar(graph.New([]float64{1, -1}))
	inputs, targets := graph.New([]float64{1, 2, 3, 5, 0, 1}, 3, 2), graph.New([]float64{1, 1, 1})
	show(func(t *graph.Tape) graph.Tensor {
		return autodiff.Vmap(t, func(example []graph.Tensor) graph.Tensor {
			w := t.Read(weight)
			loss := ops.MSE(ops.MatMul(ops.Add(example[0], 1), w), example[1])
			return autodiff.Grad(loss, w)[0]
		}, inputs, targets)
	})
	// Output: [3 2] [-8 -12 -24 -36 -4 -8]
}

func ExampleCustomGrad() {
	show(func(t *graph.Tape) graph.Tensor {
		x := t.Watch(graph.New([]float64{0.5, 2.5}))
		y := autodiff.CustomGrad(t,
			func(xs []graph.Tensor) graph.Tensor { return ops.Floor(xs[0]) },
			func(xs []graph.Tensor, y, dy graph.Tensor) []graph.Tensor { return []graph.Tensor{dy} },
			x)
		return autodiff.Grad(ops.Sum(ops.Square(y)), x)[0]
	})
	// Output: [2] [0 4]
}

func ExampleCheckpoint() {
	weight := graph.NewVar(graph.New([]float64{1, 2}))
	show(func(t *graph.Tape) graph.Tensor {
		x := graph.New([]float64{1, 1})
		for range 3 {
			x = autodiff.Checkpoint(t, func() graph.Tensor { return ops.ReLU(ops.Mul(x, t.Read(weight))) })
		}
		return autodiff.Grad(ops.Sum(x), t.Read(weight))[0]
	})
	// Output: [2] [3 12]
}

var hypotOp = graph.Register(graph.OpDef{
	Name: "example.Hypot",
	Expand: func(attr []int, in []graph.Tensor) []graph.Tensor {
		return []graph.Tensor{ops.Sqrt(ops.Add(ops.Square(in[0]), ops.Square(in[1])))}
	},
})

func Example_composedOp() {
	show(func(t *graph.Tape) graph.Tensor {
		x := t.Watch(graph.Scalar(-4.0))
		return autodiff.Grad(hypotOp.Apply(nil, x, graph.Scalar(0.0)), x)[0]
	})
	// Output: [] [-1]
}

var erfinvOp = graph.Register(graph.OpDef{
	Name:  "example.Erfinv",
	Shape: func(attr []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
	Func: func(attr []int, in []graph.Tensor) ([]graph.Tensor, error) {
		values := graph.Values[float64](in[0])
		for i, v := range values {
			values[i] = math.Erfinv(v)
		}
		return []graph.Tensor{ops.Reshape(graph.New(values), in[0].Shape()...)}, nil
	},
	Grad: func(n graph.Node, i int, dy []graph.Tensor) graph.Tensor {
		return ops.Mul(dy[0], ops.Mul(math.SqrtPi/2, ops.Exp(ops.Square(n.Out(0)))))
	},
})

func ExampleCheckGrad() {
	err := autodiff.CheckGrad(func(t *graph.Tape, xs []graph.Tensor) graph.Tensor {
		return erfinvOp.Apply(nil, xs[0])
	}, graph.New([]float64{-0.5, 0.1, 0.8}))
	fmt.Println(err)
	// Output: <nil>
}
