package distributed

import (
	"cmp"
	"slices"
)

// An opinion is what a rank's vote says of its step's audit: the digests, or doubt in place of one.
type opinion [2]int64

const (
	noOpinion  = 0
	doubt      = 2 // digests are odd
	maxCleared = 1 << 12
)

// A clearance is what settling has shown about the steps of one structure.
type clearance uint8

const (
	unsettled clearance = iota
	sound
	sharesConstants // sound, but its digest takes for examples some tensors that all ranks have
)

// disputed reports whether one word of the ranks' opinions calls for a closer look.
func disputed(words []int64) bool {
	words = slices.DeleteFunc(words, func(word int64) bool { return word == noOpinion })
	return slices.ContainsFunc(words, func(word int64) bool { return word == doubt || word != words[0] })
}

// agree is the vote before a plan of a step, which also fails if the audit does. That takes more messages than
// the vote only if there is a dispute, and a step of one structure is cleared only once.
func (p *pass) agree(e errand) error {
	w, audit := p.world, p.audit
	if audit == nil {
		return w.agree(e, nil)
	}
	known, digests := p.cleared[audit.Structure], audit.Digests
	switch e.opinion = (opinion{int64(digests[0]), int64(digests[1])}); {
	case audit.Doubt && known == unsettled:
		e.opinion[1] = doubt
	case known == sharesConstants:
		e.opinion[1] = noOpinion
	}
	if err := w.agree(e, nil); err != nil || !w.disputed {
		return err
	}
	var lost error
	wrong := audit.Settle(func(words []uint64) [][]uint64 {
		all := make([][]uint64, w.Size())
		for rank := 0; rank < len(all) && lost == nil; rank++ {
			var data []byte
			data, lost = w.broadcast(rank, bytesOf(words))
			all[rank] = elementsOf[uint64](data)
		}
		return all
	})
	if err := w.agree(errand{name: "the audit of a step"}, cmp.Or(lost, wrong)); err != nil {
		return err
	}
	if len(p.cleared) >= maxCleared {
		clear(p.cleared)
	}
	if p.cleared[audit.Structure] = sound; audit.Digests != digests {
		p.cleared[audit.Structure] = sharesConstants
	}
	return nil
}
