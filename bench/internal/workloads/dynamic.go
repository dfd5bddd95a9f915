package workloads

import (
	"math/rand/v2"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// A Step trains a model once more, and returns the loss.
type Step func() (float64, error)

// A Loop makes a model, its data and its optimizer.
type Loop func() Step

// Dynamic has the models whose graph differs on every step, as bench/peers/torch_dynamic.py defines them.
var Dynamic = map[string]Loop{"tree": tree, "lengths": lengths}

// shapes is the generator that the peer has too.
type shapes uint32

func (s *shapes) below(n int) int {
	*s = (*s*1103515245 + 12345) % (1 << 31)
	return int(*s>>8) % n
}

// A treeNet is a recursive network.
type treeNet struct {
	Words      *layers.Embedding
	Join, Head *layers.Linear
}

// encode joins some leaves along a random binary tree.
func (n *treeNet) encode(t *graph.Tape, leaves []graph.Tensor, s *shapes) graph.Tensor {
	if len(leaves) == 1 {
		return leaves[0]
	}
	cut := 1 + s.below(len(leaves)-1)
	return ops.Tanh(n.Join.Forward(t, ops.Concat(1, n.encode(t, leaves[:cut], s), n.encode(t, leaves[cut:], s))))
}

func tree() Step {
	model := &treeNet{layers.NewEmbedding(1000, 64), layers.NewLinear(2*64, 64), layers.NewLinear(64, 5)}
	words, label := classes(1000, 64).Random(rand.New(rand.NewPCG(0, 0))), graph.New([]int{3})
	optimizer, s := adam(layers.Params(model)), shapes(1)
	return func() (float64, error) {
		return optimizer.Step(func(t *graph.Tape) graph.Tensor {
			leaves := ops.Split(model.Words.Forward(t, ops.Slice(words, 0, 0, 8+s.below(57))), 0, 1)
			return ops.CrossEntropy(model.Head.Forward(t, model.encode(t, leaves, &s)), label)
		})
	}
}

func lengths() Step {
	model, random := lstm(), rand.New(rand.NewPCG(0, 0))
	x, y := classes(65, 32, 96).Random(random), classes(65, 32, 96).Random(random)
	optimizer, s := adam(layers.Params(model)), shapes(1)
	return func() (float64, error) {
		length := 17 + s.below(80)
		return optimizer.Step(func(t *graph.Tape) graph.Tensor {
			return models.TokenLoss(model.Forward(t, ops.Slice(x, 1, 0, length)), ops.Slice(y, 1, 0, length))
		})
	}
}
