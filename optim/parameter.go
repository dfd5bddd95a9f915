package optim

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/convert"
	"github.com/tapir/tapir/internal/thawed"
	"github.com/tapir/tapir/ops"
)

// A rule is the update of one parameter. Its op takes the gradient, the parameter, the
// parameter's state and the scalars, and returns the new parameter and the new state.
type rule struct {
	op       *graph.Op
	attr     []int
	states   []string // the names of tensors that have the parameter's shape and wide type, and are at first zero
	momentum float64  // the setting that a schedule may vary, or 0
	// scalars appends the op's scalars for a parameter's step-th update, counting from 1.
	scalars func(dst []float64, now pace, step int) []float64

	custom func(Update) graph.Tensor // in place of op and scalars
}

type parameter struct {
	variable *graph.Var
	group    *group
	state    []*graph.Var // each nil until it is needed
	residual residual
	steps    int
	sum      *graph.Var // of accumulated gradients, likewise
	summed   bool       // whether sum has any; if not, its elements mean nothing
	scalars  []float64  // scratch space
}

// readTrained returns the tensor to differentiate by for a parameter. No loss depends on that of a frozen one.
func readTrained(t *graph.Tape, v *graph.Var) graph.Tensor {
	x := t.Read(v)
	if v.Frozen() {
		return ops.Detach(x)
	}
	return x
}

// requireNoOrphan fails a step whose loss uses a parameter that was unfrozen too late for any optimizer.
func requireNoOrphan(t *graph.Tape) {
	if v := thawed.Orphan(t); v != nil {
		graph.Fail("Step", nil, "a parameter of type %v has been unfrozen, but no optimizer has it, since Params leaves out what is frozen: "+
			"make the optimizer before Freeze, or make another after Unfreeze", v.Type())
	}
}

// update records the update of one parameter.
func (o *Optimizer) update(t *graph.Tape, p *parameter, grad graph.Tensor) {
	g, stored := p.group, t.Read(p.variable)
	grad, value := widened(grad), p.residual.restored(t, stored)
	o.operands = append(o.operands[:0], grad, value)
	for i := range p.state {
		o.operands = append(o.operands, readLike(t, &p.state[i], value))
	}
	if g.custom != nil {
		state := o.operands[2:]
		next := g.custom(Update{Parameter: value, Gradient: grad, State: state, Rate: g.now.rate, Step: p.steps + 1})
		o.results = append(append(o.results[:0], next), state...)
	} else {
		p.scalars = g.scalars(p.scalars[:0], g.now, p.steps+1)
		for _, s := range p.scalars {
			o.operands = append(o.operands, graph.ScalarOf(value.DType(), backends.FloatScalar(s)))
		}
		o.results = g.op.Append(o.results[:0], g.attr, o.operands...)
	}
	next := o.results[0]
	if isNarrow(stored.DType()) && next.Defined() && next.DType() == value.DType() && next.SameShape(value) { // Assign refuses anything else
		next = p.residual.rounded(t, next, stored.DType())
		requireOp.Apply([]int{theResult}, ops.Not(convert.Overflows(o.results[0], next)))
	}
	t.Assign(p.variable, next)
	for i, v := range p.state {
		t.Assign(v, o.results[1+i])
	}
}

// readLike reads a variable that goes with a parameter. It makes the variable if it is nil, and
// casts it if the parameter has been cast.
func readLike(t *graph.Tape, v **graph.Var, param graph.Tensor) graph.Tensor {
	d := param.DType().Wide()
	if *v == nil {
		*v = graph.NewVar(ops.Zeros(d, param.Shape()...))
	}
	x := t.Read(*v)
	if !x.SameShape(param) {
		graph.Fail("Step", []graph.Tensor{x, param}, "a parameter has changed shape: make a new optimizer")
	}
	if x.DType() != d {
		*v = graph.NewVar(ops.Cast((*v).Value(), d))
		x = t.Read(*v)
	}
	return x
}
