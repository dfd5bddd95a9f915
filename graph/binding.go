package graph

import (
	"encoding/binary"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/derived"
	"github.com/tapir/tapir/internal/interrupt"
)

// A binding is the data for one run of a plan. A spread takes operands and results, and any other
// plan takes inputs and outputs.
type binding struct {
	inputs, outputs [][]byte
	operands        []operand
	results         []Tensor         // the tensors that the outputs belong to
	stores          []*derived.Store // for each input, if the plan derives anything from them
	scalars         []byte           // holds the inputs that have no storage
	stop            interrupt.Signal
}

type operand struct {
	Tensor
	lasting bool // whether later runs will read it too
	store   *derived.Store
}

func (b *binding) addInput(x Tensor) {
	if x.data != nil {
		b.inputs = append(b.inputs, x.bytes())
		return
	}
	// If this moves the scalars, the earlier inputs still point to the old copies.
	start := b.addScalar(x.layout.DType, backends.Scalar(x.word))
	b.inputs = append(b.inputs, b.scalars[start:])
}

// addScalar returns the offset that it puts s at.
func (b *binding) addScalar(d DType, s backends.Scalar) int {
	start := len(b.scalars)
	b.scalars = binary.NativeEndian.AppendUint64(b.scalars, 0)
	d.Store(b.scalars[start:], 0, s)
	return start
}

// addOutput adds x as a result. Its memory is an output only if it is on the host.
func (b *binding) addOutput(x Tensor) {
	b.results, b.outputs = append(b.results, x), append(b.outputs, x.data.bytes)
}

func (b *binding) reset() {
	clear(b.inputs)
	clear(b.outputs)
	clear(b.results)
	b.inputs, b.outputs, b.results, b.scalars = b.inputs[:0], b.outputs[:0], b.results[:0], b.scalars[:0]
	clear(b.stores)
	b.stores, b.stop = b.stores[:0], nil
	if len(b.operands) > 0 {
		clear(b.operands)
		b.operands = b.operands[:0]
	}
}
