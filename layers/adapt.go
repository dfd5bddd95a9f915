package layers

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
)

// A LinearMap offers a weight that is not a [Linear]'s to [Adapt], as an imported model does. Whatever
// holds one must pass each product with that weight through [Adapter.Add].
type LinearMap struct {
	Weight     func() *graph.Var // finds the weight, which the model holds elsewhere
	Transposed bool              // whether the weight has shape [in out], and not [out in]
	Adapter    *Adapter          `tapir:",inline"`
}

// Adapt prepares a model for low-rank adaptation. It freezes all but the model's adapters, and gives
// new ones, of scale alpha/rank, to the linear maps whose paths end in one of names, such as "qkv" or
// "blocks.0.mlp.2". With no names, it takes each map that has no adapter and no tied weight.
// The maps are those of [Linear], [MultiHeadAttention] ("in_proj") and [LinearMap].
//
// It returns the new adapters by path, so saving or loading the result takes them alone.
// No pass may be running the model.
func Adapt(model any, rank int, alpha float64, names ...string) map[string]*Adapter {
	if rank < 1 || !(alpha > 0) || math.IsInf(alpha, 0) {
		graph.Fail("Adapt", nil, "the rank %d and alpha %v must be positive and finite", rank, alpha)
	}
	all := sitesOf("Adapt", model)
	chosen, adapters := choose(all, names), map[string]*Adapter{}
	for _, s := range chosen {
		adapters[s.path] = newAdapter(s, rank, alpha)
	}
	var earlier []*graph.Var
	for _, s := range all {
		earlier = append(earlier, Params(s.adapter)...)
	}
	Freeze(model)
	for _, v := range earlier {
		v.SetFrozen(false)
	}
	for _, s := range chosen {
		*s.field = adapters[s.path]
	}
	return adapters
}

// MergeAdapters adds each adapter of a model to its weight, and removes it. The model computes what it
// did, to rounding, with the variables that it had before [Adapt], still frozen.
// No pass may be running it.
func MergeAdapters(model any) error {
	var adapted []site
	_, err := graph.Run(func(t *graph.Tape) (none graph.Tensor) {
		adapted = slices.DeleteFunc(sitesOf("MergeAdapters", model), func(s site) bool { return s.adapter == nil })
		if len(adapted) == 0 {
			graph.Fail("MergeAdapters", nil, "the model has no adapters")
		}
		for _, s := range adapted {
			s.requireUntied("MergeAdapters")
			t.Assign(s.weight, s.adapter.merged(t, s))
		}
		return none
	})
	if err != nil {
		return err
	}
	for _, s := range adapted {
		*s.field = nil
	}
	return nil
}
