package distributed

import (
	"fmt"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Sum returns the sum of x over all ranks, on which it has one type and shape. Bools and integers
// give int64. Inside a step it is a differentiable op, and outside it serves for metrics. Like an op,
// it fails by a panic with a [*graph.Error].
func (w *World) Sum(x graph.Tensor) graph.Tensor {
	result := x.DType()
	if !result.IsFloat() {
		result = graph.Int64
	}
	x = ops.Cast(x, summable(result))
	switch t := x.Tape(); {
	case w.Size() == 1 || x.Len() == 0:
	case t == nil:
		x = w.sumNow(x)
	case w.pass == nil || t.Team() != graph.Team(w.pass):
		graph.Fail("Sum", []graph.Tensor{x}, "the pass is not a step of a distributed optimizer: return the tensor, and add it up then")
	default:
		x = w.sumOp.Apply(nil, x)
	}
	return ops.Cast(x, result)
}

// summable returns the type in which ranks add up numbers of type d.
func summable(d graph.DType) graph.DType {
	if d.IsFloat() {
		return d.Wide()
	}
	return graph.Int64
}

func (w *World) sumNow(x graph.Tensor) graph.Tensor {
	t := graph.Type{DType: x.DType(), Shape: x.Shape()}
	m := backends.Message{DType: t.DType, Len: t.Len()}
	must("Sum", w.agree(errand{name: fmt.Sprintf("Sum(%v)", t)}, graph.Try(func() { m.Host = x.Bytes() })))
	must("Sum", w.check(w.host.Sum(m)()))
	return graph.FromBytes(t, m.Host)
}

// newSumOp returns the op that adds up over a world. Its attributes only say what is being added, so
// that the ranks can check that they agree on it.
func newSumOp(w *World, joined backends.Device) *graph.Op {
	return graph.NewOp(graph.OpDef{
		Name: "SumOverRanks", Implicit: true, Joined: joined,
		Shape: func(_ []int, in []graph.Type) ([]graph.Type, error) { return in, nil },
		Sum:   func(m backends.Message) func() error { return w.pass.start(m) },
		// A step lowers the sum of what the ranks make of their results, so each result counts.
		Grad: func(n graph.Node, _ int, dy []graph.Tensor) graph.Tensor {
			return n.Op().Apply(n.Attr(), n.Out(0).Tape().Watch(dy[0]))
		},
	})
}

func rows(x graph.Tensor, first, count int) graph.Tensor { return ops.Slice(x, 0, first, first+count) }
