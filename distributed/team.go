package distributed

import (
	"cmp"
	"math"
	"slices"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/optim"
)

// A team is a world as one optimizer uses it. It implements [optim.Team].
type team struct {
	settings
	world     *World
	pass      *pass
	optimizer *optim.Optimizer
	params    []*graph.Var
	owners    []int // the rank that updates each parameter, or nil if all do
}

func newTeam(w *World, o *optim.Optimizer, s settings) *team {
	t := &team{settings: s, world: w, pass: newPass(w), optimizer: o, params: o.Parameters()}
	if s.sharded && w.Size() > 1 {
		t.owners = balance(t.params, w.Size())
	}
	return t
}

// balance gives each parameter, from the largest down, to the rank that has least so far.
func balance(params []*graph.Var, ranks int) (owners []int) {
	order, sizes := make([]int, len(params)), make([]int, len(params))
	for i, v := range params {
		order[i], sizes[i] = i, v.Type().Bytes()
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	owners, loads := make([]int, len(params)), make([]int, ranks)
	for _, i := range order {
		owners[i] = slices.Index(loads, slices.Min(loads))
		loads[owners[i]] += sizes[i]
	}
	return owners
}

func (t *team) Sharded() bool { return t.owners != nil }

func (t *team) Owns(param int) bool { return t.owners == nil || t.owners[param] == t.world.Rank() }

func (t *team) Run(f func(*graph.Tape) graph.Tensor, options []graph.Option) (graph.Tensor, error) {
	if device := t.world.device; device != nil {
		options = append([]graph.Option{graph.On(device)}, options...)
	}
	if t.world.Size() == 1 {
		return graph.Run(f, options...)
	}
	return t.pass.run(f, t.optimizer.LearningRate(), options)
}

// Gradients weights each rank's loss by its share of the examples. That leaves a loss that is the
// same on all ranks as it is, and makes means over their own examples the mean over all. The audit refuses any other.
func (t *team) Gradients(loss graph.Tensor, params []graph.Tensor) (graph.Tensor, []graph.Tensor) {
	if t.world.Size() == 1 {
		return loss, autodiff.AppendGrad(nil, loss, params...)
	}
	if t.world.shard.Total == 0 {
		graph.Fail("Step", nil, "%w", errNoBatch)
	}
	if tape := loss.Tape(); tape != nil && loss.DType().IsFloat() { // EachGrad refuses any other
		t.pass.audit = tape.Audit(loss)
		share := t.world.shard.Share()
		loss = ops.Where(graph.Scalar(share > 0), ops.Mul(ops.Cast(loss, summable(loss.DType())), share), 0)
	}
	b := t.newBuckets()
	autodiff.EachGrad(loss, params, b.add)
	grads := b.sums()
	return t.world.Sum(loss), grads
}

// Publish adds up each new value with negative zeros from the other ranks, which changes no bit.
func (t *team) Publish(tape *graph.Tape, grads []graph.Tensor) {
	if !t.Sharded() {
		return
	}
	b := t.newBuckets()
	for i, grad := range grads {
		if grad.Defined() {
			b.add(i, ops.Where(graph.Scalar(t.Owns(i)), tape.Read(t.params[i]), math.Copysign(0, -1)))
		}
	}
	for i, value := range b.sums() {
		if value.Defined() {
			tape.Assign(t.params[i], value)
		}
	}
}
