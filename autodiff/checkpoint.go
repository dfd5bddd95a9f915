package autodiff

import (
	"slices"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// Checkpoint returns f(). What f computes on the way is not kept for the backward pass, but is
// computed again when that gets there: less memory, for one more run of f's ops.
//
// f is called once, so its random draws are the same both times and its assignments happen once.
// Tensors that it captures and variables that it reads get their gradients as usual.
func Checkpoint[R Results](t *graph.Tape, f func() R) R {
	r := regionOf(t, nil, func() []graph.Tensor { return listOf("Checkpoint", f()) })
	c := &closure{"Checkpoint", r.computed, func(inputs, _, dys []graph.Tensor, needed []bool) []graph.Tensor {
		// Waiting for bools keeps the recomputation from seeming differentiable by the gradient.
		after := ops.Equal(dys[slices.IndexFunc(dys, graph.Tensor.Defined)], 0)
		inputs = slices.Clone(inputs)
		for i, x := range inputs {
			// Numbers stay in plain sight of the planner, but a random key leads to a whole mask.
			if needed[i] || x.Rank() > 0 || x.DType() == graph.Uint64 {
				inputs[i] = barrierOp.Apply(nil, x, after)
			}
		}
		return r.pullBack(inputs, dys, needed)
	}}
	if len(r.results) == 0 {
		return resultsAs[R](nil)
	}
	return resultsAs[R](c.attach(t, r.inputs, r.results))
}

var barrierOp = graph.NewOp(graph.OpDef{
	Name:      "Barrier",
	Primitive: backends.Barrier,
	Shape:     func(_ []int, in []graph.Type) ([]graph.Type, error) { return in[:1], nil },
	Grad:      func(_ graph.Node, _ int, dy []graph.Tensor) graph.Tensor { return dy[0] },
})
