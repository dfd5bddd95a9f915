package fuse_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// A recorder is the reference device, keeping the schedule of the last program that it compiled.
type recorder struct {
	reference.Device
	*fuse.Schedule
}

func (r *recorder) Compile(p *backends.Program) (backends.Plan, error) {
	r.Schedule = fuse.Program(p, fuse.Target{
		VectorBytes: 32, MaxAccesses: 24, Folds: true,
		Fuses:   func(op backends.Primitive, from, to backends.DType) bool { return op != backends.Cast || from == to },
		Strided: func(backends.Primitive, backends.DType) bool { return true },
	})
	return r.Device.Compile(p)
}

func ones(shape ...int) graph.Tensor { return ops.Ones(graph.Float32, shape...).Contiguous() }

func stepsOf(f func(t *graph.Tape) graph.Tensor) []*fuse.Step {
	var r recorder
	if _, err := graph.Run(f, graph.On(&r)); err != nil {
		panic(err)
	}
	return r.Steps
}

func TestViewsMakeNoStep(t *testing.T) {
	steps := stepsOf(func(t *graph.Tape) graph.Tensor {
		x := ops.Permute(ops.Reshape(ops.Exp(t.Watch(ones(24, 10))), 4, 6, 10), 2, 0, 1)
		return ops.Sum(ops.Flip(ops.Slice(x, 0, 2, 7), 1))
	})
	assert.Len(t, steps, 1)
}

func TestAChainOfSlicesGathersFewShifts(t *testing.T) {
	const depth = 200
	chain := func(t *graph.Tape) graph.Tensor {
		x := t.Watch(ops.Arange(graph.Float32, 0, depth+2, 1))
		for range depth {
			x = ops.Slice(x, 0, 1, x.Len())
		}
		return x
	}
	for _, step := range stepsOf(chain) {
		for _, a := range step.Loop.Accesses {
			assert.LessOrEqual(t, len(a.Shifts), 16)
		}
	}
	rest, err := graph.Run(chain)
	require.NoError(t, err)
	assert.Equal(t, []float32{depth, depth + 1}, graph.Values[float32](rest))
}

func TestAdamUpdatesInOnePass(t *testing.T) {
	const n = 5000
	w := graph.NewVar(ones(n))
	var r recorder
	loss := func(t *graph.Tape) graph.Tensor { return ops.Sum(ops.Square(t.Read(w))) }
	_, err := optim.NewAdam([]*graph.Var{w}, 0.1).Step(loss, graph.On(&r))
	require.NoError(t, err)
	passes := slices.DeleteFunc(r.Steps, func(s *fuse.Step) bool {
		return !slices.ContainsFunc(s.Buffers(), func(b *loop.Buffer) bool { return b.Len == n && b.Role != loop.Input })
	})
	assert.Len(t, passes, 1, "one loop writes the weights and both moments, and nothing else that large is stored")
}

// A linear layer, its bias and its activation are one step.
func Example() {
	x, weight, bias := ones(32, 20), ones(48, 20), ones(48)
	steps := stepsOf(func(t *graph.Tape) graph.Tensor { return ops.ReLU(ops.Linear(t.Watch(x), weight, bias)) })
	_, _, product := steps[0].Loop.Product()
	fmt.Println(len(steps), product)
	// Output: 1 true
}

func TestGatesBecomeTheEpilogueOfTheirProduct(t *testing.T) {
	steps := stepsOf(func(t *graph.Tape) graph.Tensor {
		gates := ops.Chunk(ops.MatMul(t.Watch(ones(5, 7)), ones(7, 96)), 1, 3)
		return ops.Add(ops.Mul(ops.Sigmoid(gates[0]), ops.Tanh(gates[1])), gates[2])
	})
	require.Len(t, steps, 1)
	assert.Len(t, steps[0].Loop.Sums(), 3)
	assert.Len(t, steps[0].Loop.Sinks, 1)
}
