package autodiff

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A batchingRule computes a primitive for all the examples of a call.
type batchingRule func(c call) []graph.Tensor

// ruleFor returns the batching rule of p, or one that loops over the examples.
func ruleFor(p backends.Primitive) batchingRule {
	if rule := batchingRuleOf(p); rule != nil {
		return rule
	}
	return call.loop
}

// batchingRuleOf returns nil for the primitives that take no elements from an operand of an op.
func batchingRuleOf(p backends.Primitive) batchingRule {
	switch {
	case p.IsElementwise(), p == backends.Expand:
		return func(c call) []graph.Tensor { return c.emit(c.attr, c.aligned()...) }
	case backends.ReduceSum <= p && p <= backends.ReduceMin, p == backends.Flip:
		return func(c call) []graph.Tensor { return c.emit(shifted(c.attr), c.in...) }
	}
	switch p {
	case backends.Reshape, backends.Windows, backends.Overlap, backends.CheckIndex, backends.Require:
		return func(c call) []graph.Tensor { return c.emit(c.attr, c.wholes()...) }
	case backends.Barrier:
		return func(c call) []graph.Tensor { return c.emit(c.attr, c.in...) }
	case backends.Concat, backends.Gather, backends.Scatter, backends.ScatterAdd, backends.ArgSort, backends.CumSum, backends.CumProd:
		return func(c call) []graph.Tensor { return c.emit(axisShifted(c.attr), c.wholes()...) }
	case backends.Contract:
		return batchContract
	case backends.Permute:
		return func(c call) []graph.Tensor { return c.emit(slices.Concat([]int{0}, shifted(c.attr)), c.in...) }
	case backends.Slice, backends.Unslice:
		return withSharedScalar(axisShifted)
	case backends.Pad:
		return withSharedScalar(func(counts []int) []int { return slices.Concat([]int{0, 0}, counts) })
	case backends.Random:
		return batchRandom
	}
	return nil
}

func batchContract(c call) []graph.Tensor {
	in := slices.Clone(c.in)
	for i, x := range in {
		if c.batched[i] == 0 {
			in[i] = ops.Unsqueeze(x, 0)
		}
	}
	return c.op.Append(nil, shifted(c.attr), in...)
}

// batchRandom draws the whole batch from the first example's sequence.
func batchRandom(c call) []graph.Tensor {
	if c.size == 0 {
		return c.loop()
	}
	return c.emit(c.attr, ops.Select(c.in[0], 0, 0))
}

// withSharedScalar returns the rule of a primitive whose second operand must be one scalar.
func withSharedScalar(attr func([]int) []int) batchingRule {
	return func(c call) []graph.Tensor {
		if c.batched[1] != 0 {
			return c.loop()
		}
		return c.emit(attr(c.attr), c.in...)
	}
}

// emit records the op's primitive with the batch's result types. The attributes need mean
// something only to the backends, since neither of the op's own rules sees them.
func (c call) emit(attr []int, in ...graph.Tensor) []graph.Tensor {
	def, types := *c.op.Def(), c.types()
	def.Grad = nil
	def.Shape = func([]int, []graph.Type) ([]graph.Type, error) { return types, nil }
	return graph.NewOp(def).Append(nil, attr, in...)
}

// wholes returns the operands, each with an axis of examples.
func (c call) wholes() []graph.Tensor {
	in := make([]graph.Tensor, len(c.in))
	for i, x := range c.in {
		in[i] = replacement{x, c.batched[i] != 0}.whole(c.size)
	}
	return in
}

// aligned returns the operands such that broadcasting puts their axis of examples on the result's.
func (c call) aligned() []graph.Tensor {
	in, rank := slices.Clone(c.in), len(c.types()[0].Shape)
	for i := range in {
		for c.batched[i] != 0 && in[i].Rank() < rank {
			in[i] = ops.Unsqueeze(in[i], 1)
		}
	}
	return in
}

// shifted returns the axes' numbers behind a new first axis.
func shifted(axes []int) []int {
	axes = slices.Clone(axes)
	for i := range axes {
		axes[i]++
	}
	return axes
}

// axisShifted is shifted for attributes of which only the first is an axis.
func axisShifted(attr []int) []int { return slices.Concat(shifted(attr[:1]), attr[1:]) }
