package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

var (
	errTerms = errors.New("the ranks have different numbers of terms for each example, so this is not the mean of the whole batch: " +
		"divide the World.Sum of the terms' sum by the World.Sum of their number")
	errNumbers = errors.New("the loss depends here on a number that differs between ranks: " +
		"if it is a count or a sum over examples, pass it through World.Sum")
	errOwnCount = errors.New("it divides a sum over all ranks by the count of this rank alone: pass the count through World.Sum, " +
		"or use a loss that takes the mean; if the number is no count, multiply by its inverse")
)

// A term is a value that the loss is linear in.
type term struct {
	value    int
	inMean   bool  // whether a later Mean has made the claims for it
	division *node // the next one on the way to the loss, if any
}

func (x term) at(value int) term {
	x.value = value
	return x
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
	in := f.recording.operandsOf(n)
	shared := func(index int) bool { return f.notes[index].holding == everything }
	// With fewer than two examples, their axis is unknown, and it is for the other ranks to say.
	means := func(index int) bool {
		unknown := f.notes[index].history&averaged != 0 && f.Shard().Count < 2
		f.abstains = f.abstains || unknown
		return unknown || f.notes[index].isOwnMean()
	}
	claim := func(cause error, word uint64) {
		if !x.inMean {
			f.claim(aboutExamples, f.about(n, cause, word))
		}
	}
	scaled := func(value, factor int) []term {
		f.abstains = f.abstains || f.notes[value].history&summed == 0 && f.dividesBy(n, factor, f.Shard().Count)
		if claim(errNumbers, f.notes[factor].numbers); n.op.def.Name == "Div" {
			x.division = n
		}
		return append(terms, x.at(value))
	}
	if x.division != nil && f.dividesByOwnCount(x.division, n) {
		f.refuse(f.about(x.division, errOwnCount, 0))
	}
	switch name := n.op.def.Name; {
	case f.notes[x.value].apart:
	case name == "Mean" && len(n.in[0].Shape) > 0:
		each := float64(n.in[0].len)
		switch {
		case shared(in[0]):
		case means(in[0]) && f.Shard().Count < 2:
		case f.notes[in[0]].holding == reduced:
			claim(errTerms, math.Float64bits(each))
			terms = append(terms, term{value: in[0], inMean: true})
		default:
			claim(errTerms, math.Float64bits(each/float64(f.Shard().Count)))
		}
	case name == "Sum" && means(in[0]):
		claim(errTerms, uint64(n.in[0].len))
		terms = append(terms, x.at(in[0]))
	case (name == "Stack" || name == "Concat") && means(x.value):
		for _, index := range in {
			terms = append(terms, term{value: index, division: x.division}) // each has terms of its own
		}
	case name == "Where" && shared(in[0]) && !shared(x.value):
		claim(errNumbers, f.notes[in[0]].numbers)
		terms = append(terms, x.at(in[1]), x.at(in[2]))
	case name == "Closure": // of a Checkpoint or a custom gradient, which hands on its first operands
		terms = append(terms, x.at(in[x.value-n.results]))
	case name == "Add", name == "Sub", name == "Neg", name == "Cast", name == "To", name == "Reshape", name == "Mean",
		name == "Detach" && !shared(x.value):
		for _, index := range in {
			terms = append(terms, x.at(index))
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

// dividesByOwnCount reports whether n is a sum of the terms of all ranks, and a division takes it by this rank's number of
// examples or of terms. Some constant may equal a count that is tiny, or that of an odd batch, so those pass.
func (f *findings) dividesByOwnCount(division, n *node) bool {
	r, shard := f.recording, f.Shard()
	if n.op.def.Name == "Loss" && len(n.in) == 1 {
		n = r.producer(r.operandsOf(n)[0])
	}
	if n == nil || n.op.def.Sum == nil || shard.Count <= 2 || shard.Count != f.firstCount || shard.Count == shard.Total {
		return false
	}
	own := r.operandsOf(n)[0]
	sum, divisor := r.producer(own), r.operandsOf(division)[1]
	pooled := slices.ContainsFunc(f.demands, func(d demand) bool { return d.kind == pooling && d.value == own })
	return (pooled || sum != nil && sum.op.def.Name == "Sum") &&
		(f.dividesBy(division, divisor, shard.Count) || f.dividesBy(division, divisor, sum.in[0].len))
}

// dividesBy reports whether a Mul or Div by factor is a division by count.
func (f *findings) dividesBy(n *node, factor, count int) bool {
	v := &f.recording.values[factor]
	if !v.known || v.layout.len != 1 {
		return false
	}
	divisor := Float64.Convert(v.element(0), v.layout.DType).Float()
	if n.op.def.Name == "Mul" {
		divisor = 1 / divisor
	}
	return math.Abs(divisor/float64(count)-1) < 1e-6
}
