package data

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A Transform changes an example. It takes all its random choices from random, and fails as an op does,
// with [graph.Fail]; loaders and [Map] turn that into an error that names the example.
//
// Flips and crops work on the last two axes of the input, its height and width. A target with two axes or
// more is a mask, and is flipped and cropped alike.
type Transform func(e Example, random *rand.Rand) Example

// choices gives the stream that the transforms of an example draw from.
type choices func(example int) *rand.Rand

// choicesOf returns choices that depend on seed, epoch and the example alone. The 1 sets them apart from the epoch's shuffle.
func choicesOf(seed, epoch uint64) choices {
	return func(example int) *rand.Rand { return randomFor(seed, epoch, uint64(example), 1) }
}

func noChoices(int) *rand.Rand { return rand.New(refusal{}) }

// A refusal is a source of random numbers that fails.
type refusal struct{}

func (refusal) Uint64() uint64 {
	graph.Fail("InOrder", nil, "a random transform would change the scores: evaluate with a loader that has none, "+
		"or fix its choices with Map")
	return 0
}

// transformed returns example i of set after transforms.
func transformed(set Dataset, i int, transforms []Transform, choose choices) (e Example, err error) {
	var random *rand.Rand
	if len(transforms) > 0 {
		random = choose(i)
	}
	failure := graph.Try(func() {
		if e, err = set.At(i); err != nil {
			return
		}
		for _, transform := range transforms {
			name := e.Name
			e = transform(e, random)
			e.Name = cmp.Or(e.Name, name)
		}
		if !e.X.Defined() {
			err = fmt.Errorf("%s has no input", e.describe(i))
		}
	})
	if failure != nil {
		return Example{}, fmt.Errorf("%s: %w", e.describe(i), failure)
	}
	return e, err
}

// FlipHorizontal swaps left and right with probability p.
func FlipHorizontal(p float64) Transform { return flip("FlipHorizontal", -1, p) }

// FlipVertical swaps top and bottom with probability p.
func FlipVertical(p float64) Transform { return flip("FlipVertical", -2, p) }

func flip(op string, axis int, p float64) Transform {
	if !(p >= 0 && p <= 1) {
		graph.Fail(op, nil, "the probability %v is not between 0 and 1", p)
	}
	return func(e Example, random *rand.Rand) Example {
		if e.size(op); random.Float64() >= p {
			return e
		}
		return e.move(func(x graph.Tensor) graph.Tensor { return ops.Flip(x, axis) })
	}
}

// RandomCrop cuts out a window at a random place. A smaller image is an error.
func RandomCrop(height, width int) Transform {
	return crop("RandomCrop", height, width, func(spare int, random *rand.Rand) int { return random.IntN(spare + 1) })
}

// CenterCrop cuts out a window in the middle. A smaller image is an error.
func CenterCrop(height, width int) Transform {
	return crop("CenterCrop", height, width, func(spare int, _ *rand.Rand) int { return int(math.RoundToEven(float64(spare) / 2)) })
}

func crop(op string, height, width int, place func(spare int, random *rand.Rand) int) Transform {
	if height < 1 || width < 1 {
		graph.Fail(op, nil, "the height %d and width %d must be positive", height, width)
	}
	return func(e Example, random *rand.Rand) Example {
		h, w := e.size(op)
		if h < height || w < width {
			graph.Fail(op, []graph.Tensor{e.X}, "the image is smaller than the window, %d high and %d wide", height, width)
		}
		top, left := place(h-height, random), place(w-width, random)
		return e.move(func(x graph.Tensor) graph.Tensor {
			return ops.Slice(ops.Slice(x, -2, top, top+height), -1, left, left+width)
		})
	}
}

func (e Example) hasMask() bool { return e.Y.Defined() && e.Y.Rank() >= 2 }

// size returns the height and width that the image and its mask share.
func (e Example) size(op string) (height, width int) {
	if e.X.Rank() < 2 {
		graph.Fail(op, []graph.Tensor{e.X}, "an image needs a height and a width")
	}
	height, width = e.X.Dim(-2), e.X.Dim(-1)
	if e.hasMask() && (e.Y.Dim(-2) != height || e.Y.Dim(-1) != width) {
		graph.Fail(op, []graph.Tensor{e.X, e.Y}, "the image and its mask differ in size")
	}
	return height, width
}

// move applies f to the image and its mask.
func (e Example) move(f func(graph.Tensor) graph.Tensor) Example {
	if e.X = f(e.X); e.hasMask() {
		e.Y = f(e.Y)
	}
	return e
}

// Normalize turns each input x into (x - mean) / deviation, and leaves the target alone. Each list has
// one number for all of x, or one for each entry along its first axis: an image's channels, a row's columns.
func Normalize(mean, deviation []float32) Transform {
	n := len(mean)
	if n == 0 || n != len(deviation) || !(slices.Min(deviation) > 0) {
		graph.Fail("Normalize", nil, "the means %v need as many positive deviations, not %v", mean, deviation)
	}
	means, deviations := graph.New(mean), graph.New(deviation)
	return func(e Example, _ *rand.Rand) Example {
		if e.X.Rank() == 0 || n > 1 && e.X.Dim(0) != n {
			graph.Fail("Normalize", []graph.Tensor{e.X}, "the first axis does not have the %d channels of the means", n)
		}
		shape := slices.Repeat([]int{1}, e.X.Rank())
		shape[0] = n
		e.X = ops.Div(ops.Sub(e.X, ops.Reshape(means, shape...)), ops.Reshape(deviations, shape...))
		return e
	}
}

// Relabel replaces each value of an integer target by the int64 class that it maps to, as {0: 0, 255: 1} does for
// black and white masks. A value that is not in the map is an error.
func Relabel(classes map[int]int) Transform {
	classes = maps.Clone(classes)
	return func(e Example, _ *rand.Rand) Example {
		labels := integers("Relabel", e.Y)
		for i, value := range labels {
			var known bool
			if labels[i], known = classes[value]; !known {
				graph.Fail("Relabel", []graph.Tensor{e.Y}, "the value %d is not among %v", value, slices.Sorted(maps.Keys(classes)))
			}
		}
		e.Y = ops.Reshape(graph.New(labels), e.Y.Shape()...)
		return e
	}
}

// Labels returns the values that occur in the targets of set, which are integers, in rising order.
// It reads every example.
func Labels(set Dataset) ([]int, error) {
	seen := map[int]bool{}
	note := func(e Example, _ *rand.Rand) Example {
		for _, label := range slices.Compact(integers("Labels", e.Y)) {
			seen[label] = true
		}
		return e
	}
	for i := range set.Len() {
		if _, err := transformed(set, i, []Transform{note}, noChoices); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(seen)), nil
}
