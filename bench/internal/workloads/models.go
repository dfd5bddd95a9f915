package workloads

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

var all = []Workload{
	{"tiny", tiny, floats(32, 16), floats(32, 1), ops.MSE, sgd},
	{"mlp", mlp, floats(128, 784), classes(10, 128), ops.CrossEntropy, adam},
	{"cnn", cnn, floats(64, 1, 28, 28), classes(10, 64), ops.CrossEntropy, adam},
}

func floats(shape ...int) Data         { return Data{Shape: shape} }
func classes(n int, shape ...int) Data { return Data{Shape: shape, Classes: n} }

func sgd(params []*graph.Var) *optim.Optimizer {
	return optim.NewSGD(params, 0.01, optim.Momentum(0.9))
}
func adam(params []*graph.Var) *optim.Optimizer { return optim.NewAdam(params, 1e-3) }

func tiny() layers.Layer {
	return layers.NewSequential(
		layers.NewLinear(16, 32), layers.NewTanh(), layers.NewLinear(32, 32), layers.NewTanh(), layers.NewLinear(32, 1),
	)
}

func mlp() layers.Layer {
	return layers.NewSequential(
		layers.NewLinear(784, 512), layers.NewReLU(), layers.NewLinear(512, 256), layers.NewReLU(), layers.NewLinear(256, 10),
	)
}

func cnn() layers.Layer {
	return layers.NewSequential(
		layers.NewConv2D(1, 32, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewConv2D(32, 64, 3, ops.Padding(1)), layers.NewReLU(), layers.NewMaxPool(2),
		layers.NewFlatten(), layers.NewLinear(64*7*7, 128), layers.NewReLU(), layers.NewDropout(0.25), layers.NewLinear(128, 10),
	)
}
