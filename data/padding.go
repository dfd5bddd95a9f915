package data

import (
	"math"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// PadInputs lets inputs be sequences whose first axes differ in length. In a batch, each is filled out at its
// end with value, to the longest's length rounded up to a multiple. Every new shape costs a plan, so a
// multiple such as 16 makes training faster than 1 does.
func PadInputs(value float64, multiple int) Option {
	p := newPadding("PadInputs", value, multiple)
	return func(l *Loader) { l.padX = p }
}

// PadTargets is [PadInputs] for targets. Give it a value that the loss ignores.
func PadTargets(value float64, multiple int) Option {
	p := newPadding("PadTargets", value, multiple)
	return func(l *Loader) { l.padY = p }
}

// A padding says how tensors are joined into a batch. The zero value pads nothing.
type padding struct {
	op       string
	value    float64
	multiple int
}

const maxMultiple = 1 << 20

func newPadding(op string, value float64, multiple int) padding {
	if multiple < 1 || multiple > maxMultiple {
		graph.Fail(op, nil, "the multiple %d is not between 1 and %d", multiple, maxMultiple)
	}
	return padding{op, value, multiple}
}

// fits reports whether a and b can share a batch.
func (p padding) fits(a, b graph.Tensor) bool {
	switch {
	case !a.Defined() || !b.Defined():
		return a.Defined() == b.Defined()
	case a.DType() != b.DType() || a.Rank() != b.Rank():
		return false
	}
	return a.SameShape(b) || p.multiple > 0 && slices.Equal(a.Shape()[1:], b.Shape()[1:])
}

// stack joins tensors that fit. It copies entry by entry, since padding by an op would take a plan for
// each pair of lengths.
func (p padding) stack(xs []graph.Tensor) (batch graph.Tensor, lengths []int) {
	if p.multiple == 0 {
		return graph.CopyStack(xs), nil
	}
	if xs[0].Rank() == 0 {
		graph.Fail(p.op, xs[:1], "a scalar is not a sequence")
	}
	value, entryShape := ops.Cast(graph.Scalar(p.value), xs[0].DType()), xs[0].Shape()[1:]
	if !value.DType().IsFloat() && value.Item() != p.value || math.IsInf(value.Item(), 0) != math.IsInf(p.value, 0) {
		graph.Fail(p.op, xs[:1], "%v cannot hold the value %v", value.DType(), p.value)
	}
	filler := ops.Expand(value, entryShape...).Contiguous()
	for _, x := range xs {
		lengths = append(lengths, x.Dim(0))
	}
	length := (max(slices.Max(lengths), 1) + p.multiple - 1) / p.multiple * p.multiple
	entries := slices.Repeat([]graph.Tensor{filler}, len(xs)*length)
	for i, x := range xs {
		x = x.Contiguous()
		for j := range lengths[i] {
			entries[i*length+j] = ops.Select(x, 0, j)
		}
	}
	return ops.Reshape(graph.CopyStack(entries), append([]int{len(xs), length}, entryShape...)...), lengths
}
