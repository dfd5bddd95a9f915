package graph

import (
	"errors"
	"fmt"
	"math"
)

var (
	errTerms = errors.New("the ranks have different numbers of terms for each example, so this is not the mean of the whole batch: " +
		"divide the World.Sum of the terms' sum by the World.Sum of their number")
	errNumbers = errors.New("the loss depends here on a number that differs between ranks: " +
		"if it is a count or a sum over examples, pass it through World.Sum")
)

// A term is a value that the loss is linear in.
type term struct {
	value  int
	inMean bool // whether a later Mean has made the claims for it
}

// examineLoss requires that the mean of the ranks' losses, weighted by their examples, is the loss of the whole batch.
// That holds for means with equally many terms for each example, for what is the same on all ranks, and for sums
// and multiples of those.
func (f *findings) examineLoss() {
	seen := map[int]bool{}
	for terms := []term{{value: f.loss}}; len(terms) > 0; {
		x := terms[len(terms)-1]
		terms = terms[:len(terms)-1]
		if n := f.recording.producer(x.value); n != nil && !seen[x.value] {
			seen[x.value] = true
			terms = f.appendTerms(terms, x, n)
		}
	}
}

// appendTerms appends the operands of n that its result x is linear in.
func (f *findings) appendTerms(terms []term, x term, n *node) []term {
	in := f.recording.operands[n.operands:][:len(n.in)]
	shared := func(index int) bool { return f.notes[index].holding == everything }
	claim := func(cause error, word uint64) {
		if !x.inMean {
			f.claim(aboutExamples, f.about(n, cause, word))
		}
	}
	scaled := func(value, factor int) []term {
		f.abstains = f.abstains || f.notes[value].history&summed == 0 && f.dividesByCount(n, factor)
		claim(errNumbers, f.notes[factor].numbers)
		return append(terms, term{value, x.inMean})
	}
	switch name := n.op.def.Name; {
	case name == "Mean" && len(n.in[0].Shape) > 0:
		each := float64(n.in[0].len)
		switch {
		case shared(in[0]):
		case f.notes[in[0]].holding == reduced:
			claim(errTerms, math.Float64bits(each))
			terms = append(terms, term{in[0], true})
		default:
			claim(errTerms, math.Float64bits(each/float64(f.Shard().Count)))
		}
	case name == "Closure": // of a Checkpoint or a custom gradient, which hands on its first operands
		terms = append(terms, term{in[x.value-n.results], x.inMean})
	case name == "Add", name == "Sub", name == "Neg", name == "Cast", name == "To", name == "Reshape", name == "Mean":
		for _, index := range in {
			terms = append(terms, term{index, x.inMean})
		}
	case (name == "Mul" || name == "Div") && shared(in[1]) && (name == "Div" || f.recording.producer(in[0]) != nil):
		return scaled(in[0], in[1])
	case name == "Mul" && shared(in[0]):
		return scaled(in[1], in[0])
	case shared(x.value):
		claim(errNumbers, f.notes[x.value].numbers)
	default:
		f.refuse(f.about(n, fmt.Errorf("the loss takes the %s of this rank's examples alone, which is not that of the whole batch: "+
			"end with ops.Mean, or wrap each sum over examples in World.Sum", name), 0))
	}
	return terms
}

// dividesByCount reports whether a Mul or Div by factor makes a mean out of a sum of one term for each example.
func (f *findings) dividesByCount(n *node, factor int) bool {
	v := &f.recording.values[factor]
	if !v.known || v.layout.len != 1 {
		return false
	}
	divisor := Float64.Convert(v.element(0), v.layout.DType).Float()
	if n.op.def.Name == "Mul" {
		divisor = 1 / divisor
	}
	return math.Abs(divisor/float64(f.Shard().Count)-1) < 1e-6
}
