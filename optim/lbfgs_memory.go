package optim

import (
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/pieces"
	"github.com/tapir/tapir/ops"
)

// memory is what L-BFGS knows of the loss's curvature. A copy may be changed apart from the original.
type memory struct {
	iterations int
	grad, move graph.Tensor // of the last iteration
	pairs      []pair       // oldest first
}

// A pair is a move, and the change that it made to the gradient.
type pair struct {
	move, change graph.Tensor
	curvature    float64 // their dot product
}

const minCurvature = 1e-10

// learn starts an iteration at a point with this gradient.
func (m *memory) learn(grad graph.Tensor, history int) {
	if m.iterations > 0 {
		change := ops.Sub(grad, m.grad)
		if curvature := dot(change, m.move); curvature > minCurvature {
			m.pairs = slices.Concat(m.pairs[max(len(m.pairs)+1-history, 0):], []pair{{m.move, change, curvature}})
		}
	}
	m.iterations, m.grad = m.iterations+1, grad
}

// direction returns minus the gradient times the estimated inverse Hessian.
func (m *memory) direction() graph.Tensor {
	d := ops.Neg(m.grad)
	if len(m.pairs) == 0 {
		return d
	}
	shares := make([]float64, len(m.pairs))
	for i, p := range slices.Backward(m.pairs) {
		shares[i] = dot(p.move, d) / p.curvature
		d = ops.Axpy(-shares[i], p.change, d)
	}
	last := m.pairs[len(m.pairs)-1]
	d = ops.Mul(last.curvature/dot(last.change, last.change), d)
	for i, p := range m.pairs {
		d = ops.Axpy(shares[i]-dot(p.change, d)/p.curvature, p.move, d)
	}
	return d
}

// State implements [graph.Stateful]. The history is padded with zeros to its full length.
func (o *LBFGS) State() map[string]graph.Tensor { return pieces.State(&o.mu, o.pieces) }

// PrepareState implements [graph.Stateful].
func (o *LBFGS) PrepareState(state map[string]graph.Tensor) (commit func(), err error) {
	return pieces.Prepare(&o.mu, o.pieces, state)
}

func (o *LBFGS) pieces() pieces.List {
	m, size := &o.memory, 0
	for _, v := range o.params {
		size += v.Type().Len()
	}
	zeros := ops.Zeros(graph.Float64, size)
	vector := func(x *graph.Tensor) pieces.Piece {
		piece := pieces.Piece{Value: zeros, Set: func(value graph.Tensor) { *x = value }}
		if x.Defined() {
			piece.Value = *x
		}
		return piece
	}
	rows := slices.Repeat([]graph.Tensor{zeros}, 2*o.settings.history)
	for i, p := range m.pairs {
		rows[2*i], rows[2*i+1] = p.move, p.change
	}
	l := pieces.List{
		"lr": pieces.Scalar(&o.rate, nonNegative), "iterations": pieces.Count(&m.iterations),
		"grad": vector(&m.grad), "move": vector(&m.move), "history": {Value: ops.Stack(0, rows...), Set: m.setPairs},
	}
	l.AddStream(o.stream)
	return l
}

// setPairs takes rows that are a move and its change by turns. Padding has no curvature.
func (m *memory) setPairs(rows graph.Tensor) {
	m.pairs = nil
	for i := 0; i < rows.Dim(0); i += 2 {
		row := func(i int) graph.Tensor { return ops.Flatten(rows.CopyRows([]int{i}), 0) }
		p := pair{move: row(i), change: row(i + 1)}
		if p.curvature = dot(p.change, p.move); p.curvature > minCurvature {
			m.pairs = append(m.pairs, p)
		}
	}
}
