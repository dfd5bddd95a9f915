package graph

import (
	"hash/crc64"
	"slices"
)

// compareConstants returns the holdings of the pass's plain tensors that the other ranks show to be no rows of the batch.
func (a *Audit) compareConstants(exchange func([]uint64) [][]uint64) map[int]holding {
	holdings := map[int]holding{}
	constants := slices.DeleteFunc(slices.Clone(a.constants), func(index int) bool { return a.recording.producer(index) != nil })
	for _, index := range a.common(constants, exchange) {
		holdings[index] = everything
	}
	own := slices.DeleteFunc(constants, func(index int) bool { _, common := holdings[index]; return common })
	for _, index := range a.ragged(own, exchange) {
		holdings[index] = something
	}
	return holdings
}

// common returns the constants that all ranks have. If that is all of them, and nothing has been
// drawn by example, then the ranks must have equal examples, and it returns none.
func (a *Audit) common(constants []int, exchange func([]uint64) [][]uint64) (common []int) {
	hashes := make([]uint64, len(constants))
	for i, index := range constants {
		x := a.recording.values[index].Tensor
		hashes[i] = hashInts(crc64.Checksum(x.Bytes(), crc64.MakeTable(crc64.ECMA)), x.layout.Shape)
	}
	all := exchange(hashes)
	for i, index := range constants {
		if !slices.ContainsFunc(all, func(other []uint64) bool { return !slices.Contains(other, hashes[i]) }) {
			common = append(common, index)
		}
	}
	if len(common) == len(constants) && !slices.ContainsFunc(a.notes, func(n note) bool { return n.holding == rowKey }) {
		return nil
	}
	return common
}

// ragged returns the constants of whose kind some rank has one with no row for each example. Those are such
// things as the words of one sentence, and are as many as the examples only by chance.
func (a *Audit) ragged(constants []int, exchange func([]uint64) [][]uint64) []int {
	kind := func(index int) uint64 {
		l := a.recording.values[index].layout
		return hashInts(uint64(l.DType), l.Shape[1:])
	}
	var kinds []uint64
	for _, index := range constants {
		if a.notes[index].holding != byExample && a.recording.values[index].layout.Shape[0] != a.Shard().Count {
			kinds = append(kinds, kind(index))
		}
	}
	slices.Sort(kinds)
	kinds = slices.Concat(exchange(slices.Compact(kinds))...)
	return slices.DeleteFunc(constants, func(index int) bool { return !slices.Contains(kinds, kind(index)) })
}
