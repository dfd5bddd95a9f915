package workloads

import (
	"bytes"
	"math/rand/v2"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// Recipes has the programs of docs/recipes.md at useful sizes, as bench/peers/torch_recipes.py defines them.
var Recipes = map[string]Loop{"vae": vae, "gan": gan, "policy": policy, "lora": lora}

func vae() Step {
	encoder := layers.NewSequential(layers.NewLinear(784, 400), layers.NewReLU(), layers.NewLinear(400, 2*20))
	decoder := layers.NewSequential(layers.NewLinear(20, 400), layers.NewReLU(), layers.NewLinear(400, 784))
	x, optimizer := ops.Rand(nil, graph.Float32, 128, 784), adam(layers.Params([]layers.Layer{encoder, decoder}))
	return func() (float64, error) {
		return optimizer.Step(func(t *graph.Tape) graph.Tensor {
			code := ops.Chunk(encoder.Forward(t, x), 1, 2)
			mean, logStd := code[0], code[1]
			z := ops.Add(mean, ops.Mul(ops.Exp(logStd), ops.Randn(t, graph.Float32, mean.Shape()...)))
			divergence := ops.Sum(ops.Sub(ops.Div(ops.Add(ops.Square(mean), ops.Expm1(ops.Mul(2, logStd))), 2), logStd))
			return ops.Div(ops.Add(ops.BCEWithLogits(decoder.Forward(t, z), x, ops.SumReduction()), divergence), x.Dim(0))
		})
	}
}

// gan takes one step of the critic and one of the generator.
func gan() Step {
	const batch = 32
	halve := []ops.Option{ops.Stride(2), ops.Padding(1)}
	generator := layers.NewSequential(
		layers.NewConvTranspose2D(64, 64, 7), layers.NewBatchNorm(64), layers.NewReLU(),
		layers.NewConvTranspose2D(64, 32, 4, halve...), layers.NewBatchNorm(32), layers.NewReLU(),
		layers.NewConvTranspose2D(32, 1, 4, halve...), layers.NewSigmoid(),
	)
	critic := layers.NewSequential(
		layers.NewConv2D(1, 32, 4, halve...), layers.NewLeakyReLU(0.2),
		layers.NewConv2D(32, 64, 4, halve...), layers.NewLeakyReLU(0.2), layers.NewConv2D(64, 1, 7),
	)
	generate := func(t *graph.Tape) graph.Tensor {
		return generator.Forward(t, ops.Randn(t, graph.Float32, batch, 64, 1, 1))
	}
	truth := ops.Rand(nil, graph.Float32, batch, 1, 28, 28)
	generatorOptimizer, criticOptimizer := adam(layers.Params(generator)), adam(layers.Params(critic))
	return func() (float64, error) {
		if _, err := criticOptimizer.Step(func(t *graph.Tape) graph.Tensor {
			fake := generate(t)
			mixed := ops.Add(truth, ops.Mul(ops.Rand(t, graph.Float32, batch, 1, 1, 1), ops.Sub(fake, truth)))
			slope := autodiff.Grad(ops.Sum(critic.Forward(t, mixed)), mixed)[0]
			penalty := ops.Mean(ops.Square(ops.Sub(ops.Norm(slope, 2, 1, 2, 3), 1)))
			return ops.Add(ops.Mean(ops.Sub(critic.Forward(t, fake), critic.Forward(t, truth))), ops.Mul(10, penalty))
		}); err != nil {
			return 0, err
		}
		return generatorOptimizer.Step(func(t *graph.Tape) graph.Tensor { return ops.Neg(ops.Mean(critic.Forward(t, generate(t)))) })
	}
}

// policy plays a game of 20 to 99 moves in each step: it pushes a mass, and is paid for keeping it near the origin.
func policy() Step {
	model := layers.NewSequential(layers.NewLinear(2, 128), layers.NewReLU(), layers.NewLinear(128, 2))
	optimizer, s := adam(layers.Params(model)), shapes(1)
	return func() (float64, error) {
		moves := 20 + s.below(80)
		return optimizer.Step(func(t *graph.Tape) graph.Tensor {
			logProbabilities, costs := make([]graph.Tensor, moves), make([]float32, moves)
			place, speed := float32(1), float32(0)
			for i := range moves {
				var action graph.Tensor
				action, logProbabilities[i] = ops.Categorical(t, model.Forward(t, graph.New([]float32{place, speed})))
				speed += 0.02 * float32(action.Item()-0.5)
				place += speed
				costs[i] = place * place
			}
			toCome := ops.Flip(ops.CumSum(ops.Flip(graph.New(costs), 0), 0), 0)
			return ops.Mean(ops.Mul(ops.Stack(0, logProbabilities...), ops.Sub(toCome, ops.Mean(toCome))))
		})
	}
}

// lora trains adapters on a transformer that has been through an ONNX file.
func lora() Step {
	random := rand.New(rand.NewPCG(0, 0))
	x, y := classes(65, 8, 64).Random(random), classes(65, 8, 64).Random(random)
	model, err := throughONNX(models.NewGPT(65, 64, 192, 6, 3), x)
	if err != nil {
		return func() (float64, error) { return 0, err }
	}
	layers.Adapt(model, 8, 16)
	optimizer := adam(layers.Params(model))
	return func() (float64, error) {
		return optimizer.Step(func(t *graph.Tape) graph.Tensor { return models.TokenLoss(model.Forward(t, x), y) })
	}
}

func throughONNX(model layers.Layer, example graph.Tensor) (*onnx.Model, error) {
	var file bytes.Buffer
	if err := onnx.Export(&file, model, example); err != nil {
		return nil, err
	}
	return onnx.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
}
