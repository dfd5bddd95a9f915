package layers

import (
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An Adapter is a low-rank change to a linear map (LoRA): the map acts as if B·A·Alpha/rank were added to
// its weight. A and B have the names that Hugging Face's PEFT saves. They mean nothing without Alpha,
// so it is saved with them.
type Adapter struct {
	A     *graph.Var `tapir:"lora_A.weight"`     // [rank in]
	B     *graph.Var `tapir:"lora_B.weight"`     // [out rank]
	Alpha *graph.Var `tapir:"lora_alpha,buffer"` // a scalar
}

// newAdapter returns an adapter that changes nothing yet, on the device of the map's weight.
func newAdapter(s site, rank int, alpha float64) *Adapter {
	weight := s.weight.Type()
	out, in := weight.Shape[0], weight.Shape[1]
	if s.transposed {
		out, in = in, out
	}
	a := &Adapter{uniform("Adapt", 1/math.Sqrt(float64(in)), rank, in), filled("Adapt", 0, out, rank), graph.NewVar(graph.Scalar(alpha))}
	Cast(a, weight.DType.Wide()) // 16 bits would round small updates away
	MoveTo(a, s.weight.Device())
	return a
}

// Add returns y, which the map has made of x, with the adapter's change. A nil adapter returns y.
func (a *Adapter) Add(t *graph.Tape, x, y graph.Tensor) graph.Tensor {
	if a == nil {
		return y
	}
	return a.addRows(t, x, y, t.Read(a.B))
}

// addRows is Add for the outputs that some rows of B stand for.
func (a *Adapter) addRows(t *graph.Tape, x, y, rows graph.Tensor) graph.Tensor {
	var none graph.Tensor
	d := y.DType().Wide()
	change := ops.Linear(ops.Linear(ops.Cast(x, d), a.scaledA(t, d), none), ops.Cast(rows, d), none)
	return ops.Cast(ops.Add(y, change), y.DType())
}

// scaledA returns A·Alpha/rank, of type d.
func (a *Adapter) scaledA(t *graph.Tape, d graph.DType) graph.Tensor {
	down := ops.Cast(t.Read(a.A), d)
	return ops.Mul(down, ops.Div(ops.Cast(t.Read(a.Alpha), d), down.Dim(0)))
}

// merged returns the map's weight with the adapter's change, rounded once.
func (a *Adapter) merged(t *graph.Tape, s site) graph.Tensor {
	weight := t.Read(s.weight)
	d := weight.DType().Wide()
	change := ops.MatMul(ops.Cast(t.Read(a.B), d), a.scaledA(t, d))
	if s.transposed {
		change = ops.Transpose(change, 0, 1)
	}
	return ops.Cast(ops.Add(weight, change), weight.DType())
}
