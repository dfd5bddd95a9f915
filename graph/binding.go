package graph

import (
	"encoding/binary"

	"github.com/tapir/tapir/backends"
)

// A binding is the data for one run of a plan.
type binding struct {
	inputs, outputs [][]byte
	results         []Tensor // the tensors that the outputs belong to
	scalars         []byte   // holds the inputs that have no storage
}

func (b *binding) addInput(x Tensor) {
	if x.data != nil {
		b.inputs = append(b.inputs, x.bytes())
		return
	}
	// If this moves the scalars, the earlier inputs still point to the old copies.
	start := len(b.scalars)
	b.scalars = binary.NativeEndian.AppendUint64(b.scalars, 0)
	x.layout.DType.Store(b.scalars[start:], 0, backends.Scalar(x.word))
	b.inputs = append(b.inputs, b.scalars[start:])
}

func (b *binding) addOutput(x Tensor) {
	b.results, b.outputs = append(b.results, x), append(b.outputs, x.bytes())
}

func (b *binding) reset() {
	clear(b.inputs)
	clear(b.outputs)
	clear(b.results)
	b.inputs, b.outputs, b.results, b.scalars = b.inputs[:0], b.outputs[:0], b.results[:0], b.scalars[:0]
}
