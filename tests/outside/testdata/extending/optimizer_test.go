package extending

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// NewSignum returns an optimizer that steps against the sign of the momentum.
func NewSignum(params []*graph.Var, rate float64, options ...optim.Option) *optim.Optimizer {
	return optim.New(params, rate, optim.Rule{
		State: []string{"velocity"},
		Update: func(u optim.Update) graph.Tensor {
			u.State[0] = ops.Add(ops.Mul(0.9, u.State[0]), u.Gradient)
			return ops.Sub(u.Parameter, ops.Mul(u.Rate, ops.Sign(u.State[0])))
		},
	}, options...)
}

// The first weight's gradient is 0 in the second step, and its momentum carries it on.
func ExampleNewSignum() {
	w := graph.NewVar(graph.New([]float32{0.25, -2}))
	opt := NewSignum([]*graph.Var{w}, 0.25)
	for range 2 {
		_, err := opt.Step(func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Square(t.Read(w))) })
		fmt.Println(w.Value(), err)
	}
	// Output:
	// [0 -1.75] <nil>
	// [-0.25 -1.5] <nil>
}
