package graph

import (
	"cmp"
	"errors"
	"math"
)

// An Audit finds out whether the passes of a team, together, take the step that one device would take on the whole
// batch, if each loss is weighted by its rank's share of the examples. It is valid until its pass ends.
type Audit struct {
	// Structure is a hash of the ops that led to the loss.
	Structure uint64
	// Digests must be equal on all ranks that do not have 0 there. If they are not, or any rank has
	// Doubt, all must call [Audit.Settle].
	Digests [2]uint64
	// Doubt says that the pass is wrong, unless some of its plain tensors are the same on all ranks.
	Doubt bool

	*membership
	recording *recording
	loss      int
}

// A finding is an op that is wrong, or is so unless its word is the same on all ranks.
type finding struct {
	op    string
	site  *site
	cause error
	word  uint64
}

// The findings of a pass. Claims are compared with those of the other ranks, in two lists.
type findings struct {
	*Audit
	notes    []note
	fault    *finding
	claims   [2][]finding
	unsure   bool // whether there would be a fault if some plain tensors were the same on all ranks
	abstains bool // from the claims about examples
}

const aboutState, aboutExamples = 0, 1

const (
	orPerRank  = "; or, to let each rank go its own way, wrap it in Tape.PerRank"
	drawAdvice = "put the examples first, or draw in Tape.Alike what all ranks are to share" + orPerRank
)

var (
	errFlaws = map[flaw]error{
		mixesExamples: errors.New("it mixes examples, and this rank has only some: " +
			"take the whole batch with World.Gather, or add up over it with World.Sum" + orPerRank),
		misplacedDraw: errDraw,
		sumOfMeans: errors.New("it adds up each rank's own mean, which gives no mean of the whole batch: " +
			"leave World.Sum out, since a loss may end in means; or divide the World.Sum of a sum by that of the count"),
	}
	errDraw = errors.New("a random draw does not have this rank's examples along its first axis, " +
		"equally much for each: " + drawAdvice)
	errCommonDraw = errors.New("all ranks draw alike for a tensor made of variables and Go numbers, but those numbers differ between ranks: " +
		"look up the rows of examples with Embedding or IndexSelect, and a tensor of indices" + orPerRank)
	errAssignment = errors.New("the value differs between ranks, so the replicas would drift apart: " +
		"pass what comes from examples through World.Sum or World.Gather")
	errCountedAgain = errors.New("its operands are the same on all ranks, so a sum over the ranks would count them again and again: " +
		"keep such tensors in variables, or use the default reduction and multiply")
	errDerivative = errors.New("it differentiates a mean over this rank's examples alone: " +
		"use ops.Sum, or a loss of package ops, or divide one World.Sum by another")
)

// Audit checks a team's pass up to its loss. What the pass records later is the optimizer's, and is not
// followed. It returns nil if there is no team, or if loss is the zero Tensor.
func (t *Tape) Audit(loss Tensor) *Audit {
	if t.Team() == nil {
		return nil
	}
	r := t.enter("Audit")
	defer r.mu.Unlock()
	defer func() { r.team.audited = true }()
	if !loss.Defined() {
		return nil
	}
	a := &Audit{membership: r.team, recording: r, loss: t.indexOf("Audit", loss)}
	a.follow(r)
	a.firstCount = cmp.Or(a.firstCount, a.Shard().Count)
	a.Structure = hashInts(a.structure, []int{a.loss, a.Shard().Count, len(a.demands)})
	f := a.examine(a.notes)
	a.Digests, a.Doubt = f.digests(), f.fault != nil || f.unsure
	return a
}

// Settle returns what is wrong with this rank's pass, if anything. All ranks call it together. exchange returns
// the words that each rank has given it. Settle renews the digests with what it has learnt.
func (a *Audit) Settle(exchange func(words []uint64) [][]uint64) error {
	f := a.examine(a.notesIf(a.recording, a.compareConstants(exchange)))
	wrong := f.fault
	a.Digests = f.digests()
	for i, claims := range f.claims {
		own := f.words(i)
		for _, other := range exchange(own) {
			for j := 1; j < len(own) && len(other) > 0 && wrong == nil; j++ {
				if j >= len(other) || own[j] != other[j] {
					wrong = &claims[j-1]
				}
			}
		}
	}
	if wrong == nil {
		return nil
	}
	return newError(wrong.op, nil, wrong.cause, wrong.site)
}

func (a *Audit) examine(notes []note) *findings {
	f := &findings{Audit: a, notes: notes, abstains: a.Shard().Count == 0}
	f.requireSound(a.loss)
	for _, d := range a.demands {
		switch n := notes[d.value]; d.kind {
		case assignment:
			if f.requireSound(d.value); n.holding != everything {
				f.refuse(finding{d.op, d.site, errAssignment, 0})
			}
			f.claim(aboutState, finding{d.op, d.site, errAssignment, n.numbers})
		case commonDraw:
			f.claim(aboutState, finding{d.op, d.site, errCommonDraw, n.numbers})
		case drawByExample:
			f.claim(aboutExamples, finding{d.op, d.site, errDraw, uint64(d.size)})
		case pooling:
			if f.unsure = f.unsure || n.holding == something; n.holding == everything {
				f.refuse(finding{d.op, d.site, errCountedAgain, 0})
			}
		case derivative:
			if n.isOwnMean() {
				f.refuse(finding{d.op, d.site, errDerivative, 0})
			}
		}
	}
	f.examineLoss()
	return f
}

func (f *findings) requireSound(index int) {
	if n := f.notes[index]; n.flaw != 0 {
		f.refuse(f.about(&f.recording.nodes[n.culprit], errFlaws[n.flaw], 0))
	}
}

func (f *findings) about(n *node, cause error, word uint64) finding {
	return finding{n.op.def.Name, f.notes[n.results].site, cause, word}
}

func (f *findings) refuse(fault finding) {
	if f.fault == nil {
		f.fault = &fault
	}
}

func (f *findings) claim(list int, c finding) { f.claims[list] = append(f.claims[list], c) }

// words returns a word that says that this rank takes part, and then those of a list of claims.
func (f *findings) words(list int) []uint64 {
	if list == aboutExamples && f.abstains {
		return nil
	}
	words := append(make([]uint64, 0, 1+len(f.claims[list])), math.MaxUint64)
	for _, c := range f.claims[list] {
		words = append(words, c.word)
	}
	return words
}

func (f *findings) digests() (digests [2]uint64) {
	for i := range digests {
		for _, word := range f.words(i) {
			digests[i] = hashWord(digests[i], word) | 1
		}
	}
	return digests
}
