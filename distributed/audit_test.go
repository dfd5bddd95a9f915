package distributed_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

type tensor = graph.Tensor

// A scene is what a loss under test may use. On one device, Sum, Gather and Split return what they are given.
type scene struct {
	data.Batch
	t                  *graph.Tape
	x, y               tensor // the input and the output, [examples 4]
	table              tensor // a parameter, [examples 4] for all the examples
	centre             *graph.Var
	Sum, Gather, Split func(tensor) tensor
	line               *int
}

// here returns x, and notes that an error must name the line of the call.
func (s scene) here(x tensor) tensor {
	_, _, *s.line, _ = runtime.Caller(1)
	return x
}

func (s scene) fit(y tensor) tensor { return ops.MSE(y, s.Y) }

type staged struct {
	*layers.Linear
	Table  *graph.Var
	Centre *graph.Var
}

// stage returns a job with this loss for one device, and one for this rank.
func stage(w *distributed.World, loss func(s scene) tensor) (alone, shared job, line *int) {
	line = new(int)
	same := func(x tensor) tensor { return x }
	build := func(sum, gather, split func(tensor) tensor) func() job {
		return func() job {
			model := &staged{layers.NewLinear(4, 4), graph.NewVar(normal(examples, 4)), graph.NewVar(normal(4))}
			layers.Cast(model, graph.Float64)
			loader := data.NewLoader(data.Tensors(normal(examples, 4), ops.Sin(normal(examples, 4))), batchSize)
			optimizer := optim.NewSGD([]*graph.Var{model.Weight, model.Bias, model.Table}, 0.05)
			return job{model, optimizer, loader, func(t *graph.Tape, b data.Batch) tensor {
				x := t.Watch(b.X)
				return loss(scene{b, t, x, ops.Tanh(model.Forward(t, x)), t.Read(model.Table), model.Centre, sum, gather, split, line})
			}}
		}
	}
	alone, shared = newJob(1, build(same, same, same)), newJob(1, build(w.Sum, w.Gather, w.Split))
	check(w.Distribute(shared.parts()...))
	return alone, shared, line
}

func diagonal(n int) tensor { return ops.Arange(graph.Int64, 0, float64(n), 1) }

// someTerms returns the first element of y for each example of the first rank, and the first two for any other.
func (s scene) someTerms() tensor {
	if team := s.t.Team(); team != nil && team.Shard().First > 0 {
		return ops.Slice(s.y, 1, 0, 2)
	}
	return ops.Slice(s.y, 1, 0, 1)
}

// refusedSteps has steps that would differ from those of one device. Each must fail at its line, and change nothing.
func refusedSteps(a *assert.Assertions, w *distributed.World, _ string) {
	const mixes, draw = ".*: it mixes examples.*World.Gather", ".*: a random draw does not have.*Tape.Alike"
	for _, c := range []struct {
		message string
		loss    func(s scene) tensor
	}{
		{"MatMul" + mixes, func(s scene) tensor {
			return ops.CrossEntropy(s.here(ops.MatMul(s.y, ops.Transpose(s.x, 0, 1))), diagonal(s.x.Dim(0)))
		}},
		{"Sub" + mixes, func(s scene) tensor { return s.fit(s.here(ops.Sub(s.y, ops.MeanKeep(s.y, 0)))) }},
		{"Sub" + mixes, func(s scene) tensor {
			return ops.Mean(ops.Abs(s.here(ops.Sub(ops.Unsqueeze(s.y, 0), ops.Unsqueeze(s.y, 1)))))
		}},
		{"Softmax" + mixes, func(s scene) tensor { return s.fit(s.here(ops.Softmax(s.y, 0))) }},
		{"Flip" + mixes, func(s scene) tensor { return s.fit(s.here(ops.Flip(s.y, 0))) }},
		{"CumSum" + mixes, func(s scene) tensor { return s.fit(s.here(ops.CumSum(s.y, 0))) }},
		{"IndexSelect" + mixes, func(s scene) tensor { return s.fit(s.here(ops.IndexSelect(s.y, 0, ops.RandPerm(s.t, s.y.Dim(0))))) }},
		{"Attention" + mixes, func(s scene) tensor { return s.fit(s.here(ops.Attention(s.y, s.y, s.y))) }},
		{"Square" + mixes, func(s scene) tensor { return ops.Mean(s.here(ops.Square(ops.Mean(s.y, 0)))) }},
		{"MSE" + mixes, func(s scene) tensor { return s.here(ops.MSE(ops.Mean(s.y, 0), ops.Mean(s.x, 0))) }},
		{"Max" + mixes, func(s scene) tensor { return s.Sum(s.here(ops.Max(s.y))) }},
		{"MatMul" + mixes, func(s scene) tensor { return ops.Mean(s.here(ops.MatMul(s.y, ops.Transpose(s.Y, 0, 1)))) }},
		{"MatMul" + mixes, func(s scene) tensor {
			rows := 2 * s.y.Dim(0)
			last := ops.IndexSelect(ops.Reshape(s.y, rows, 2), 0, ops.Arange(graph.Int64, 1, rows, 2))
			return ops.Mean(s.here(ops.MatMul(last, ops.Transpose(last, 0, 1))))
		}},
		{"Mean: the ranks have different numbers of terms", func(s scene) tensor { return s.here(ops.Mean(s.someTerms())) }},
		{"Div: the loss depends here on a number", func(s scene) tensor { return s.here(ops.Div(s.Sum(ops.Sum(s.y)), ops.Sum(s.Y))) }},
		{"Div: .*through World.Sum", func(s scene) tensor { return s.here(ops.Div(s.Sum(ops.Sum(s.y)), s.y.Dim(0))) }},
		{"MSE: its operands are the same on all ranks", func(s scene) tensor {
			return ops.Add(s.fit(s.y), s.here(ops.MSE(ops.Mul(s.table, normal(4)), s.table, ops.SumReduction())))
		}},
		{"Randn" + draw, func(s scene) tensor { return s.fit(ops.Add(s.y, s.here(ops.Randn(s.t, graph.Float64, 1, 4)))) }},
		{draw, func(s scene) tensor { // 12 rows could be three, four or six for each example
			return ops.Mean(s.here(ops.Dropout(s.t, ops.Transpose(ops.Tile(s.y, 1, 3), 0, 1), 0.5)))
		}},
		{"Dropout: all ranks draw alike.*Embedding", func(s scene) tensor {
			var rows []tensor
			for _, number := range s.Numbers {
				rows = append(rows, ops.Select(s.table, 0, number))
			}
			return s.fit(ops.Mul(s.y, s.here(ops.Dropout(s.t, ops.Stack(0, rows...), 0.5))))
		}},
		{"Assign: the value differs between ranks", func(s scene) tensor {
			s.t.Assign(s.centre, s.here(ops.Mean(s.y, 0)))
			return s.fit(s.y)
		}},
		{"Assign: the value differs between ranks", func(s scene) tensor {
			s.t.Assign(s.centre, s.here(ops.Add(s.t.Read(s.centre), ops.Mean(s.y).Item())))
			return s.fit(s.y)
		}},
		{"it adds up each rank's own mean", func(s scene) tensor { return s.here(s.Sum(ops.Mean(s.y))) }},
		{"it adds up each rank's own mean", func(s scene) tensor { return s.here(s.Sum(ops.Sum(ops.Mean(s.y, 0)))) }},
		{"Sum: the loss takes the Sum", func(s scene) tensor { return ops.Sum(ops.Stack(0, ops.Mean(s.y), s.here(ops.Sum(s.y)))) }},
		{"Mean: the ranks have different numbers of terms", func(s scene) tensor {
			return ops.Mean(ops.Stack(0, ops.Mean(s.y), s.here(ops.Mean(s.someTerms()))))
		}},
		{"Grad: it differentiates a mean", func(s scene) tensor { return s.fit(s.here(autodiff.Grad(ops.Mean(s.y), s.x)[0])) }},
	} {
		alone, shared, line := stage(w, c.loss)
		_, err := shared.step(shared.next())
		if a.Regexp(c.message, err) && *line > 0 {
			a.ErrorContains(err, fmt.Sprintf("audit_test.go:%d)", *line))
		}
		a.Equal(alone.values(), shared.values())
	}
}

// mendedSteps has those steps as the errors say to write them, and gradients inside a step.
func mendedSteps(a *assert.Assertions, w *distributed.World, _ string) {
	for _, loss := range []func(s scene) tensor{
		func(s scene) tensor {
			y, x := s.Gather(s.y), s.Gather(s.X)
			return ops.CrossEntropy(ops.MatMul(y, ops.Transpose(x, 0, 1)), diagonal(x.Dim(0)))
		},
		func(s scene) tensor {
			return ops.CrossEntropy(ops.MatMul(s.y, ops.Transpose(s.Gather(s.y), 0, 1)), s.Split(diagonal(s.Gather(s.X).Dim(0))))
		},
		func(s scene) tensor { return s.fit(ops.Sub(s.y, ops.MeanKeep(s.Gather(s.y), 0))) },
		func(s scene) tensor {
			all := s.Gather(s.y)
			return s.fit(ops.Dropout(s.t, s.Split(ops.IndexSelect(all, 0, ops.RandPerm(s.t, all.Dim(0)))), 0.3))
		},
		func(s scene) tensor {
			kept := ops.Cast(ops.Greater(s.Y, -0.9), graph.Float64)
			return ops.Div(s.Sum(ops.Sum(ops.Mul(s.y, kept))), s.Sum(ops.Sum(kept)))
		},
		func(s scene) tensor {
			return s.fit(ops.Add(s.y, s.t.Alike(func() tensor { return ops.Randn(s.t, graph.Float64, 4) })))
		},
		func(s scene) tensor {
			return s.fit(ops.Mul(s.y, ops.Dropout(s.t, ops.Embedding(graph.New(s.Numbers), s.table), 0.5)))
		},
		func(s scene) tensor {
			return s.fit(ops.Mul(s.y, ops.Dropout(s.t, ops.Expand(ops.Select(s.table, 0, 0), s.y.Shape()...), 0.5)))
		},
		func(s scene) tensor {
			return s.fit(ops.Mul(s.y, ops.Div(ops.Cast(ops.RandInt(s.t, 0, 1<<40, s.y.Shape()...), graph.Float64), float64(1<<40))))
		},
		func(s scene) tensor {
			s.t.Assign(s.centre, ops.Mul(0.1, s.Sum(ops.Sum(s.y, 0))))
			return s.fit(ops.Sub(s.y, s.t.Read(s.centre)))
		},
		func(s scene) tensor { return ops.Sum(ops.Stack(0, s.fit(s.y), ops.Mean(ops.Abs(s.y)))) },
		func(s scene) tensor { return ops.Mean(ops.Stack(0, ops.Mean(ops.Square(s.y)), ops.Mean(s.y))) },
		func(s scene) tensor { return ops.Sum(ops.Mul(ops.Mean(ops.Square(s.y), 0), s.t.Read(s.centre))) },
		func(s scene) tensor { return ops.Sub(ops.Mean(s.y), ops.Mul(0.5, ops.Detach(ops.Mean(s.y)))) },
		func(s scene) tensor { return ops.Where(ops.Greater(ops.Mean(s.table), -9), ops.Mean(s.y), 0) },
		func(s scene) tensor {
			return s.t.PerRank(func() tensor { return ops.Div(ops.Sum(ops.Square(s.y)), max(1, s.y.Dim(0))) })
		},
		func(s scene) tensor { return s.fit(autodiff.Grad(ops.Sum(s.y), s.x)[0]) },
		func(s scene) tensor { return s.fit(ops.Add(s.y, autodiff.Grad(s.fit(s.y), s.x)[0])) },
		func(s scene) tensor {
			centre := s.t.Read(s.centre)
			return s.fit(ops.Sub(s.y, autodiff.Grad(s.fit(ops.Mul(s.y, centre)), centre)[0]))
		},
	} {
		alone, shared, _ := stage(w, loss)
		assertSameTraining(a, w, alone, shared, 6)
	}
}

// coincidences has right steps with plain tensors that have as many rows as some rank has examples.
func coincidences(a *assert.Assertions, w *distributed.World, _ string) {
	for _, loss := range []func(s scene) tensor{
		func(s scene) tensor { return s.fit(ops.MatMul(ops.Add(s.y, normal(4)), normal(4, 4))) },
		func(s scene) tensor {
			return ops.Mean(ops.MatMul(ops.MatMul(s.y, ops.Transpose(normal(3, 4), 0, 1)), normal(3, 2)))
		},
		func(s scene) tensor {
			masked := ops.Mul(s.table, normal(examples, 4))
			return ops.Add(s.fit(s.y), ops.Add(ops.Mean(masked), ops.Mul(0.01, ops.Sum(ops.Square(masked)))))
		},
		func(s scene) tensor {
			s.t.Assign(s.centre, ops.Mul(s.t.Read(s.centre), normal(4)))
			return s.fit(s.y)
		},
		func(s scene) tensor { return ops.Mean(ops.Mul(ops.Mean(s.y, 0), s.t.Read(s.centre))) },
		func(s scene) tensor { // a bag of words for each example
			bags := []tensor{ops.Slice(s.table, 0, 0, 0)}
			for _, number := range s.Numbers {
				words := ops.Arange(graph.Int64, number/2, number/2+1+number%5, 1)
				bags = append(bags, ops.Tanh(ops.MeanKeep(ops.Embedding(words, s.table), 0)))
			}
			return s.fit(ops.Mul(s.y, ops.Concat(0, bags...)))
		},
		func(s scene) tensor { // a mean for each example, over terms whose number varies
			sum := ops.Sum(ops.Mul(ops.Mean(s.table), 0))
			if len(s.Numbers) == 0 {
				sum = ops.Add(sum, ops.Mean(s.y))
			}
			for i, number := range s.Numbers {
				sum = ops.Add(sum, ops.Mean(ops.Slice(ops.Select(s.y, 0, i), 0, 0, 1+number%4)))
			}
			return ops.Div(sum, max(len(s.Numbers), 1))
		},
	} {
		alone, shared, _ := stage(w, loss)
		assertSameTraining(a, w, alone, shared, 6)
	}
}

// perRank lets each rank compare its own examples, with draws of its own.
func perRank(a *assert.Assertions, w *distributed.World, _ string) {
	var noise tensor
	_, shared, _ := stage(w, func(s scene) tensor {
		return s.fit(s.t.PerRank(func() tensor {
			noise = s.t.Keep(ops.Rand(s.t, graph.Float64, 1))
			return ops.Mul(ops.Softmax(s.y, 0), noise)
		}))
	})
	assertIdentical(a, w, append(shared.train(1), shared.values()...))
	a.NotEqual(noise.Item()*float64(w.Size()), w.Sum(noise).Item())
}

// padding has a model whose result depends on how far its sequences are padded.
func padding(a *assert.Assertions, w *distributed.World, _ string) {
	alone, shared := pair(w, func() job {
		model := sequential(graph.Float64, layers.NewLinear(4, 4), layers.NewDropout(0.3), layers.NewGRU(4, 2))
		set := data.Func(examples, func(i int) (data.Example, error) { return data.Example{X: ops.Add(normal(1+i%6, 4), i)}, nil })
		return job{model, optim.NewSGD(layers.Params(model), 0.1), data.NewLoader(set, batchSize, data.PadInputs(0, 1)),
			func(t *graph.Tape, b data.Batch) tensor {
				a.Len(b.Lengths, b.X.Dim(0))
				return ops.Mean(model.Forward(t, b.X))
			}}
	})
	assertSameTraining(a, w, alone, shared, 6)
}

// TestDivisionByOwnCount gives each rank four examples, so that no number differs between them.
func TestDivisionByOwnCount(t *testing.T) {
	assert.NoError(t, distributed.Local(logicalCPUs(2), func(w *distributed.World) error {
		step := func(loss func(y, target tensor) tensor) error {
			model := sequential(graph.Float64, layers.NewLinear(4, 4))
			optimizer := optim.NewSGD(layers.Params(model), 0.1)
			check(w.Distribute(optimizer))
			x := w.Split(normal(8, 4))
			_, err := optimizer.Step(func(t *graph.Tape) tensor { return loss(model.Forward(t, x), x) })
			return err
		}
		sum := func(y, target tensor) tensor { return ops.MSE(y, target, ops.SumReduction()) }
		const refusal = "Div: it divides a sum over all ranks by the count of this rank alone"
		assert.ErrorContains(t, step(func(y, x tensor) tensor { return ops.Div(ops.Add(sum(y, x), 1), x.Dim(0)) }), refusal)
		assert.ErrorContains(t, step(func(y, _ tensor) tensor { return ops.Div(w.Sum(ops.Sum(y)), y.Len()) }), refusal)
		assert.NoError(t, step(func(y, x tensor) tensor { return ops.Div(sum(y, x), w.Sum(graph.Scalar(x.Dim(0)))) }))
		assert.NoError(t, step(func(y, x tensor) tensor { return ops.Div(ops.MSE(y, x), 4) }))
		assert.NoError(t, step(func(y, x tensor) tensor { return ops.Mul(sum(y, x), 0.25) }))
		return nil
	}))
}

// TestLayersAreAccepted gives a rank as many examples as the other axes have entries.
func TestLayersAreAccepted(t *testing.T) {
	const n = 4
	for name, c := range map[string]struct {
		rank  int
		build func() []layers.Layer
	}{
		"images": {4, func() []layers.Layer {
			return []layers.Layer{
				layers.NewConv2D(n, n, 3, ops.Padding(1), ops.Groups(2)), layers.NewGroupNorm(2, n), layers.NewPReLU(n),
				layers.NewConvTranspose2D(n, n, 2, ops.Stride(2)), layers.NewMaxPool(2), layers.NewInstanceNorm(n),
				layers.NewUpsample(ops.Bilinear, 2), layers.NewAvgPool(2), layers.NewUpsample(ops.Nearest, 1.5),
				layers.NewAdaptiveAvgPool(n, n), layers.NewAdaptiveMaxPool(3, 3), layers.NewConv2D(n, n, 1, ops.Stride(2)), layers.NewFlatten(),
			}
		}},
		"sequences": {3, func() []layers.Layer {
			return []layers.Layer{
				layers.NewTransformerBlock(n, 2), layers.NewRMSNorm(n), layers.NewRNN(n, n), layers.NewLSTM(n, 2, layers.Bidirectional()),
				layers.NewConv1D(n, n, 1), layers.NewDropout(0.2), layers.NewLayerNorm(n, n), layers.NewLogSoftmax(1),
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.NoError(t, distributed.Local(logicalCPUs(2), func(w *distributed.World) error {
				alone, shared := pair(w, func() job {
					model, x := sequential(graph.Float64, c.build()...), normal([]int{2 * n, n, n, n}[:c.rank]...)
					return job{model, optim.NewSGD(layers.Params(model), 0.01), data.NewLoader(data.Tensors(x, normal(2*n)), 2*n),
						func(t *graph.Tape, b data.Batch) tensor { return ops.Mean(ops.Sin(model.Forward(t, b.X))) }}
				})
				assertSameTraining(assert.New(t), w, alone, shared, 2)
				return nil
			}))
		})
	}
}
