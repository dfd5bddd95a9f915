package loop

import (
	"slices"

	"github.com/tapir/tapir/backends"
)

// MaxSums is the most sums that a folded product has.
const MaxSums = 4

// Fold cuts the last axis of a product into some equal parts, and returns a loop over one part that has the
// code of them all. Its Contracts share their first factor, and their second factors lie evenly apart.
func (l *Loop) Fold(parts int) *Loop {
	folded, last := New(slices.Clone(l.Shape)), len(l.Shape)-1
	folded.Shape[last], folded.Reduced = l.Shape[last]/parts, l.Reduced
	for part := range parts {
		moved := func(a Access) Access {
			a.Offset += part * folded.Shape[last] * a.Strides[last]
			return a
		}
		at := folded.Inline(l, func(a Access) int { return folded.Load(moved(a)) })
		for _, s := range l.Sinks {
			s.Value, s.Access = at[s.Value], folded.Use(moved(l.Accesses[s.Access]))
			folded.Sinks = append(folded.Sinks, s)
		}
	}
	return folded
}

// Sums returns the places of the Contracts in the code. Only a folded product has several.
func (l *Loop) Sums() (sums []int) {
	for i := range l.Code {
		if l.Code[i].Op == backends.Contract {
			sums = append(sums, i)
		}
	}
	return sums
}

// Factor returns the access of factor 0 or 1 of a Contract.
func (l *Loop) Factor(sum, factor int) int { return l.Code[l.Code[sum].In[factor]].Access }

// Factors returns factor 0 or 1 of all a product's sums as one access, over its shape and a further axis that counts the sums.
func (l *Loop) Factors(factor int) (shape []int, all Access) {
	sums, apart := l.sumsInOrder(), 0
	all = l.Accesses[l.Factor(sums[0], factor)]
	if len(sums) > 1 {
		apart = l.Accesses[l.Factor(sums[1], factor)].Offset - all.Offset
	}
	return append(slices.Clip(l.Shape), len(sums)), all.With(append(slices.Clip(all.Strides), apart))
}

// sumsInOrder is like Sums, in the order that their second factors lie in.
func (l *Loop) sumsInOrder() []int {
	sums := l.Sums()
	slices.SortFunc(sums, func(i, j int) int { return l.Accesses[l.Factor(i, 1)].Offset - l.Accesses[l.Factor(j, 1)].Offset })
	return sums
}

// WithFactors returns a product that multiplies another access in place of what Factors returns.
func (l *Loop) WithFactors(factor int, all Access) *Loop {
	m, rank := l.Clone(), len(l.Shape)
	for i, sum := range l.sumsInOrder() {
		a := all.With(all.Strides[:rank:rank])
		a.Offset += i * all.Strides[rank]
		load := m.Load(a) // out of order, until Prune sorts the code
		m.Code[sum].In[factor] = load
	}
	return m.Prune(All)
}
