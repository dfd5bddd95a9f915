package data

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An Example is an input and its target.
type Example struct {
	X    graph.Tensor
	Y    graph.Tensor // the zero Tensor if there is no target
	Name string       // optional, such as a file's name; errors give it
}

// A Dataset is a numbered list of examples. One that reads each example when it is asked for
// may be larger than memory.
type Dataset interface {
	// Len returns the number of examples.
	Len() int
	// At returns example i, the same one every time. Several goroutines may call it at once.
	At(i int) (Example, error)
}

// Func returns the data set of n examples that at makes, on the terms of [Dataset].
func Func(n int, at func(i int) (Example, error)) Dataset {
	if n < 0 {
		graph.Fail("Func", nil, "the number of examples, %d, is negative", n)
	}
	return funcSet{n, at}
}

type funcSet struct {
	n  int
	at func(int) (Example, error)
}

func (s funcSet) Len() int { return s.n }

func (s funcSet) At(i int) (Example, error) {
	if i < 0 || i >= s.n {
		return Example{}, fmt.Errorf("there is no example %d in a data set of %d", i, s.n)
	}
	return s.at(i)
}

// Tensors returns the examples that lie along the first axes of x and y. y may be the zero Tensor.
func Tensors(x, y graph.Tensor) Dataset {
	if x.Rank() == 0 {
		graph.Fail("Tensors", []graph.Tensor{x}, "a scalar has no axis of examples")
	}
	if x = x.Contiguous(); y.Defined() {
		if y.Rank() == 0 || x.Dim(0) != y.Dim(0) {
			graph.Fail("Tensors", []graph.Tensor{x, y}, "inputs and targets need first axes of the same size")
		}
		y = y.Contiguous()
	}
	return Func(x.Dim(0), func(i int) (Example, error) {
		e := Example{X: ops.Select(x, 0, i)}
		if y.Defined() {
			e.Y = ops.Select(y, 0, i)
		}
		return e, nil
	})
}

// Slice returns a data set of these examples, whose shapes may differ.
func Slice(examples []Example) Dataset {
	examples = slices.Clone(examples)
	return Func(len(examples), func(i int) (Example, error) { return examples[i], nil })
}

// Windows returns examples for predicting the next entry of a sequence, which runs along its first axis.
// The input of example i is the length entries from i*stride on, and its target is those one place later.
func Windows(sequence graph.Tensor, length, stride int) Dataset {
	if length < 1 || stride < 1 || sequence.Rank() == 0 || sequence.Dim(0) <= length {
		graph.Fail("Windows", []graph.Tensor{sequence},
			"the length %d and stride %d must be positive, and the sequence longer than a window", length, stride)
	}
	sequence = sequence.Contiguous()
	return Func((sequence.Dim(0)-length-1)/stride+1, func(i int) (Example, error) {
		start := i * stride
		return Example{X: ops.Slice(sequence, 0, start, start+length), Y: ops.Slice(sequence, 0, start+1, start+1+length)}, nil
	})
}

// Subset returns the examples of set that have these numbers.
func Subset(set Dataset, numbers []int) Dataset {
	numbers = slices.Clone(numbers)
	for _, i := range numbers {
		if i < 0 || i >= set.Len() {
			graph.Fail("Subset", nil, "there is no example %d in a data set of %d", i, set.Len())
		}
	}
	return Func(len(numbers), func(i int) (Example, error) { return set.At(numbers[i]) })
}

// Split parts set at random into a fraction of its examples and the rest. The parts depend only on the
// seed and the number of examples, so that no other change to a program moves an example between them.
func Split(set Dataset, fraction float64, seed uint64) (part, rest Dataset) {
	if !(fraction >= 0 && fraction <= 1) {
		graph.Fail("Split", nil, "the fraction %v is not between 0 and 1", fraction)
	}
	order := randomFor(seed).Perm(set.Len())
	n := int(math.Round(fraction * float64(len(order))))
	slices.Sort(order[:n])
	slices.Sort(order[n:])
	return Subset(set, order[:n]), Subset(set, order[n:])
}

// Map returns set with transforms applied to each example. A random one makes the same choice for an
// example every time; for new choices in each epoch, give it to a loader with [Transforms].
func Map(set Dataset, transforms ...Transform) Dataset {
	return Func(set.Len(), func(i int) (Example, error) { return transformed(set, i, transforms, choicesOf(0, 0)) })
}

// Cache returns a set that reads each example of set once, and then keeps it in memory.
func Cache(set Dataset) Dataset {
	kept := make([]atomic.Pointer[Example], set.Len())
	return Func(len(kept), func(i int) (Example, error) {
		if e := kept[i].Load(); e != nil {
			return *e, nil
		}
		e, err := set.At(i)
		if err == nil {
			kept[i].Store(&e)
		}
		return e, err
	})
}

// randomFor returns a stream that is a function of up to four keys.
func randomFor(keys ...uint64) *rand.Rand {
	var seed [32]byte
	for i, key := range keys {
		binary.LittleEndian.PutUint64(seed[8*i:], key)
	}
	return rand.New(rand.NewChaCha8(seed))
}

// describe names example i in an error.
func (e Example) describe(i int) string {
	if e.Name != "" {
		return e.Name
	}
	return fmt.Sprint("example ", i)
}
