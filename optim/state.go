package optim

import (
	"fmt"
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/pieces"
	"github.com/tapir/tapir/ops"
)

// The names of the state that is not the rule's.
const (
	stepsName    = "step"
	sumName      = "grad"
	summedName   = "has_grad"
	residualName = "rounding_residual"
)

// State implements [graph.Stateful]. It has the rule's tensors, step count and accumulated
// gradient of each parameter, by number; each group's rate and schedule; and the random stream.
func (o *Optimizer) State() map[string]graph.Tensor { return pieces.State(stateLock{o}, o.pieces) }

// PrepareState implements [graph.Stateful].
func (o *Optimizer) PrepareState(state map[string]graph.Tensor) (commit func(), err error) {
	set, err := pieces.Prepare(stateLock{o}, o.pieces, state)
	if err != nil {
		return nil, err
	}
	return func() { set(); o.freeUnusedState() }, nil
}

// freeUnusedState keeps an optimizer from holding zeros for gradients that it does not have, or
// the state of parameters that another rank updates.
func (o *Optimizer) freeUnusedState() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range o.params {
		if p := &o.params[i]; !p.summed {
			p.sum = nil
		}
		if !o.owns(i) {
			clear(o.params[i].state)
			o.params[i].residual = residual{}
		}
	}
}

// A stateLock locks an optimizer and its groups.
type stateLock struct{ o *Optimizer }

func (l stateLock) Lock() {
	l.o.mu.mustTake("State")
	groupsLock(l.o.groups).Lock()
}

func (l stateLock) Unlock() {
	groupsLock(l.o.groups).Unlock()
	l.o.mu.Unlock()
}

type groupsLock []*group

func (l groupsLock) Lock() {
	for _, g := range l {
		g.mu.Lock()
	}
}

func (l groupsLock) Unlock() {
	for _, g := range l {
		g.mu.Unlock()
	}
}

func (o *Optimizer) pieces() pieces.List {
	if o.invalid == errJoined {
		panic(o.invalid) // its parameters have gone, so its state would be silently incomplete
	}
	l := pieces.List{"accumulated": pieces.Scalar(&o.accumulated, nil)}
	l.AddStream(o.stream)
	for i := range o.params {
		p, prefix := &o.params[i], fmt.Sprintf("params.%d.", i)
		for j, name := range p.group.states {
			l[prefix+name] = companion(&p.state[j], p.variable)
		}
		p.residual.addTo(l, prefix, p.variable)
		l[prefix+stepsName], l[prefix+summedName] = pieces.Count(&p.steps), pieces.Scalar(&p.summed, nil)
		sum := companion(&p.sum, p.variable)
		if !p.summed {
			sum.Value = zerosLike(p.variable)
		}
		l[prefix+sumName] = sum
	}
	for i, g := range o.groups {
		prefix := fmt.Sprintf("groups.%d.", i)
		l[prefix+"lr"] = pieces.Scalar(&g.base, nonNegative)
		if len(g.schedules) > 0 {
			l[prefix+"schedule.step"] = pieces.Count(&g.position)
		}
		for j, s := range g.schedules {
			if p, prefix := &g.plateaus[j], fmt.Sprintf("%splateau.%d.", prefix, j); s.plateau != nil {
				l[prefix+"factor"] = pieces.Scalar(&p.factor, nonNegative)
				l[prefix+"best"] = pieces.Scalar(&p.best, func(v float64) bool { return !math.IsNaN(v) })
				l[prefix+"bad"], l[prefix+"cooldown"] = pieces.Count(&p.bad), pieces.Count(&p.cooldown)
			}
		}
	}
	return l
}

// companion returns the piece for a variable that has a parameter's shape and wide type, and is zero while it is nil.
func companion(v **graph.Var, param *graph.Var) pieces.Piece {
	piece := pieces.Piece{Value: zerosLike(param), Set: func(x graph.Tensor) { *v = graph.NewVar(x) }}
	if *v != nil {
		piece.Value = ops.Cast((*v).Value(), piece.Value.DType())
	}
	return piece
}

// addTo lists the residual, if its parameter has 16 bits.
func (r *residual) addTo(l pieces.List, prefix string, param *graph.Var) {
	if isNarrow(param.Type().DType) {
		l[prefix+residualName] = companion(&r.amount, param)
	}
}

// zerosLike returns zeros, of v's wide type, that take no memory.
func zerosLike(v *graph.Var) graph.Tensor {
	t := v.Type()
	return ops.Expand(ops.Zeros(t.DType.Wide()), t.Shape...)
}
