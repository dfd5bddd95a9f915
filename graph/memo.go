package graph

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

const (
	memoSets = 1024
	memoWays = 4
)

// A memo is a fixed-size table of immutable values that can be read without a lock. When it is
// crowded it forgets, so it saves work but never decides a result.
type memo[T any] [memoSets][memoWays]atomic.Pointer[T]

func (m *memo[T]) set(hash uint64) *[memoWays]atomic.Pointer[T] { return &m[hash>>32%memoSets] }

func (m *memo[T]) find(hash uint64, match func(*T) bool) *T {
	set := m.set(hash)
	for i := range set {
		if v := set[i].Load(); v != nil && match(v) {
			return v
		}
	}
	return nil
}

func (m *memo[T]) add(hash uint64, v *T) {
	set := m.set(hash)
	for i := range set {
		if set[i].CompareAndSwap(nil, v) {
			return
		}
	}
	set[rand.N(memoWays)].Store(v)
}

func hashWord(hash, word uint64) uint64 {
	return (bits.RotateLeft64(hash, 23) ^ word) * 0x9e3779b97f4a7c15
}

func hashInts[T int | int32](hash uint64, words []T) uint64 {
	for _, word := range words {
		hash = hashWord(hash, uint64(word))
	}
	return hashWord(hash, uint64(len(words)))
}
