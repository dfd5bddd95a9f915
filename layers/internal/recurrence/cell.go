package recurrence

import (
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A Cell is a rule for one time step.
type Cell int

// The cells, with PyTorch's formulas and order of gates.
const (
	Tanh Cell = iota
	ReLU
	GRU
	LSTM
)

// Gates returns how many times as wide as the state the cell's products are.
func (c Cell) Gates() int { return cells[c].gates }

// States returns how many tensors the cell carries from step to step.
func (c Cell) States() int { return cells[c].states }

// A step returns the next state and the way back, given the products x of the input and z of the hidden state.
type step func(x, z graph.Tensor, state []graph.Tensor) ([]graph.Tensor, pullback)

// A pullback takes the gradient of a step's next state. In dState it leaves out what flows through z.
type pullback func(dNext []graph.Tensor) (dx, dz graph.Tensor, dState []graph.Tensor)

var cells = [...]struct {
	gates, states int
	step          step
}{
	Tanh: {1, 1, elman(ops.Tanh, throughTanh)},
	ReLU: {1, 1, elman(ops.ReLU, throughReLU)},
	GRU:  {3, 1, gru},
	LSTM: {4, 2, lstm},
}

// These return the gradient of a function's operand, given its result y.
func throughTanh(y, dy graph.Tensor) graph.Tensor    { return ops.Mul(dy, ops.Sub(1, ops.Square(y))) }
func throughSigmoid(y, dy graph.Tensor) graph.Tensor { return ops.Mul(dy, ops.Mul(y, ops.Sub(1, y))) }
func throughReLU(y, dy graph.Tensor) graph.Tensor    { return ops.Where(ops.Greater(y, 0), dy, 0) }

func elman(activate func(graph.Tensor) graph.Tensor, through func(y, dy graph.Tensor) graph.Tensor) step {
	return func(x, z graph.Tensor, _ []graph.Tensor) ([]graph.Tensor, pullback) {
		hidden := activate(ops.Add(x, z))
		return []graph.Tensor{hidden}, func(dNext []graph.Tensor) (dx, dz graph.Tensor, dState []graph.Tensor) {
			dx = through(hidden, dNext[0])
			return dx, dx, make([]graph.Tensor, 1)
		}
	}
}

func gru(x, z graph.Tensor, state []graph.Tensor) ([]graph.Tensor, pullback) {
	xs, zs := ops.Chunk(x, 1, 3), ops.Chunk(z, 1, 3)
	reset, keep := ops.Sigmoid(ops.Add(xs[0], zs[0])), ops.Sigmoid(ops.Add(xs[1], zs[1]))
	fresh := ops.Tanh(ops.Add(xs[2], ops.Mul(reset, zs[2])))
	gap := ops.Sub(state[0], fresh)
	hidden := ops.Add(fresh, ops.Mul(keep, gap))
	return []graph.Tensor{hidden}, func(dNext []graph.Tensor) (dx, dz graph.Tensor, dState []graph.Tensor) {
		dHidden := dNext[0]
		dFresh := throughTanh(fresh, ops.Mul(dHidden, ops.Sub(1, keep)))
		dReset, dKeep := throughSigmoid(reset, ops.Mul(dFresh, zs[2])), throughSigmoid(keep, ops.Mul(dHidden, gap))
		dx, dz = ops.Concat(1, dReset, dKeep, dFresh), ops.Concat(1, dReset, dKeep, ops.Mul(dFresh, reset))
		return dx, dz, []graph.Tensor{ops.Mul(dHidden, keep)}
	}
}

func lstm(x, z graph.Tensor, state []graph.Tensor) ([]graph.Tensor, pullback) {
	gates := ops.Chunk(ops.Add(x, z), 1, 4)
	admit, keep, fresh, emit := ops.Sigmoid(gates[0]), ops.Sigmoid(gates[1]), ops.Tanh(gates[2]), ops.Sigmoid(gates[3])
	cell := ops.Add(ops.Mul(keep, state[1]), ops.Mul(admit, fresh))
	squashed := ops.Tanh(cell)
	return []graph.Tensor{ops.Mul(emit, squashed), cell}, func(dNext []graph.Tensor) (dx, dz graph.Tensor, dState []graph.Tensor) {
		dCell := ops.Add(dNext[1], throughTanh(squashed, ops.Mul(dNext[0], emit)))
		dx = ops.Concat(1,
			throughSigmoid(admit, ops.Mul(dCell, fresh)), throughSigmoid(keep, ops.Mul(dCell, state[1])),
			throughTanh(fresh, ops.Mul(dCell, admit)), throughSigmoid(emit, ops.Mul(dNext[0], squashed)))
		return dx, dx, []graph.Tensor{{}, ops.Mul(dCell, keep)}
	}
}
