package distributed

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Split returns this rank's rows of x, a whole batch that every rank has, and says that the next steps are on
// that batch. It is for programs with no loader, and is not collective. Inside a step, it also undoes [World.Gather].
func (w *World) Split(x graph.Tensor) graph.Tensor {
	if x.Rank() == 0 {
		graph.Fail("Split", []graph.Tensor{x}, "a scalar has no rows")
	}
	if w.pass == nil || x.Dim(0) != w.shard.Total {
		w.shard = graph.ShardOf(x.Dim(0), w.Rank(), w.Size())
	}
	if first := float64(w.shard.First); x.Tape() != nil && w.Size() > 1 { // a slice would pass for the same on all ranks
		return ops.IndexSelect(x, 0, ops.Arange(graph.Int64, first, first+float64(w.shard.Count), 1))
	}
	return rows(x, w.shard.First, w.shard.Count)
}

// Hold says that the next steps are on a batch of which this rank has count examples, after those of the
// ranks before it. It is for programs in which each rank reads its own data.
func (w *World) Hold(count int) error {
	var invalid error
	if count < 0 {
		invalid = fmt.Errorf("the number of examples, %d, is negative", count)
	}
	if err := w.agree(errand{name: "Hold"}, invalid); err != nil {
		return failure("Hold", err)
	}
	counts, err := w.gather(int64(count))
	if err != nil {
		return failure("Hold", err)
	}
	w.shard = graph.Shard{Count: count}
	for rank, n := range counts {
		if w.shard.Total += int(n); rank < w.Rank() {
			w.shard.First = w.shard.Total
		}
	}
	return nil
}

// Gather returns the whole of the latest batch, given this rank's rows of it. Use it before code that mixes
// examples, such as a contrastive loss. Like [World.Sum], it is differentiable inside a step, and fails by a panic.
func (w *World) Gather(x graph.Tensor) graph.Tensor {
	switch s := w.shard; {
	case w.Size() == 1:
		return x
	case s.Total == 0:
		graph.Fail("Gather", []graph.Tensor{x}, "%w", errNoBatch)
	case x.Rank() == 0 || x.Dim(0) != s.Count:
		graph.Fail("Gather", []graph.Tensor{x}, "the first axis must have this rank's %d examples", s.Count)
	}
	zeros := func(count int) graph.Tensor {
		zero := graph.ScalarOf(x.DType(), 0)
		if t := x.Tape(); t != nil {
			zero = t.Watch(zero)
		}
		return ops.Expand(zero, append([]int{count}, x.Shape()[1:]...)...)
	}
	before, after := zeros(w.shard.First), zeros(w.shard.Total-w.shard.First-w.shard.Count)
	return ops.Cast(w.Sum(ops.Concat(0, before, x, after)), x.DType())
}
