package optim_test

import (
	"fmt"
	"log"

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

func ExampleNew() {
	// Sign descent with momentum.
	signum := optim.Rule{
		State: []string{"velocity"},
		Update: func(u optim.Update) graph.Tensor {
			u.State[0] = ops.Add(ops.Mul(0.9, u.State[0]), u.Gradient)
			return ops.Sub(u.Parameter, ops.Mul(u.Rate, ops.Sign(u.State[0])))
		},
	}
	w := graph.NewVar(graph.New([]float32{0.25, -2}))
	opt := optim.New([]*graph.Var{w}, 0.25, signum)
	for range 2 {
		if _, err := opt.Step(squares(w)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(w.Value())
	// Output: [-0.25 -1.5]
}

func ExampleNewGroups() {
	weights, biases := []*graph.Var{newWeight()}, []*graph.Var{newWeight()}
	opt := optim.NewGroups([]*optim.Optimizer{
		optim.NewAdamW(weights, 1e-3, optim.WeightDecay(0.1)),
		optim.NewAdamW(biases, 1e-3, optim.WeightDecay(0)),
	}, optim.ClipNorm(1))
	opt.SetSchedule(optim.WarmUp(100, 0.5).Then(optim.Cosine(900, 0)))
	fmt.Println(opt.LearningRate())
	// Output: 0.0005
}

func ExampleOptimizer_Accumulate() {
	w := newWeight()
	opt := optim.NewSGD([]*graph.Var{w}, 0.25)
	losses := []func(*graph.Tape) graph.Tensor{squares(w), squares(w, w)} // one for each batch
	for _, loss := range losses {
		if _, err := opt.Accumulate(1/float64(len(losses)), loss); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(opt.Gradient(w))
	if err := opt.Update(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(w.Value())
	// Output:
	// [3 -6]
	// [0.25 -0.5]
}
