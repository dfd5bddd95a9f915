package data_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

func TestSplit(t *testing.T) {
	part, rest := data.Split(numbered(20), 0.25, 1)
	assert.Equal(t, []int{5, 15}, []int{part.Len(), rest.Len()})
	assert.ElementsMatch(t, printed(t, numbered(20)), slices.Concat(printed(t, part), printed(t, rest)))
	again, _ := data.Split(numbered(20), 0.25, 1)
	other, _ := data.Split(numbered(20), 0.25, 2)
	assert.Equal(t, printed(t, part), printed(t, again))
	assert.NotEqual(t, printed(t, part), printed(t, other))
	_, err := part.At(5)
	assert.ErrorContains(t, err, "no example 5")
}

func TestWindows(t *testing.T) {
	assert.Equal(t, []string{"[0 1] [1 2]", "[3 4] [4 5]"}, printed(t, data.Windows(graph.New([]int{0, 1, 2, 3, 4, 5}), 2, 3)))
	assert.Equal(t, 1, data.Windows(graph.New([]int{0, 1, 2, 3, 4}), 2, 3).Len())
}

func TestCacheReadsOnce(t *testing.T) {
	reads := 0
	set := data.Cache(data.Func(3, func(i int) (data.Example, error) { reads++; return numbered(3).At(i) }))
	for range 2 {
		assert.Equal(t, printed(t, numbered(3)), printed(t, set))
	}
	assert.Equal(t, 3, reads)
}

func TestImageAndMaskMoveAlike(t *testing.T) {
	pixels := []int{1, 2, 3, 4, 5, 6}
	e := data.Example{X: graph.New(pixels, 1, 2, 3), Y: graph.New(pixels, 2, 3)}
	random := rand.New(rand.NewPCG(1, 2))
	outcomes := func(transform data.Transform) (all []string) {
		for range 50 {
			moved := transform(e, random)
			require.Equal(t, graph.Values[int](moved.X), graph.Values[int](moved.Y))
			all = append(all, fmt.Sprint(graph.Values[int](moved.X)))
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	assert.Equal(t, []string{"[1 2 3 4 5 6]", "[3 2 1 6 5 4]"}, outcomes(data.FlipHorizontal(0.5)))
	assert.Equal(t, []string{"[4 5 6 1 2 3]"}, outcomes(data.FlipVertical(1)))
	assert.Equal(t, []string{"[1 2 3 4 5 6]"}, outcomes(data.FlipVertical(0)))
	assert.Equal(t, []string{"[1 2]", "[2 3]", "[4 5]", "[5 6]"}, outcomes(data.RandomCrop(1, 2)))
	assert.Equal(t, []string{"[2 5]"}, outcomes(data.CenterCrop(2, 1)))

	e.Y = graph.New([]int{1, 0})
	assert.Equal(t, "[1 0]", data.FlipHorizontal(1)(e, random).Y.String())
}

func TestMap(t *testing.T) {
	set := data.Slice([]data.Example{{X: graph.New([]uint8{1, 3, 0, 8}, 2, 1, 2), Y: graph.New([]int{255, 0}, 1, 2), Name: "a.png"}})
	e, err := data.Map(set, data.Normalize([]float32{2, 4}, []float32{1, 8}), data.Relabel(map[int]int{0: 0, 255: 1})).At(0)
	require.NoError(t, err)
	assert.Equal(t, []float32{-1, 1, -0.5, 0.5}, graph.Values[float32](e.X))
	assert.Equal(t, "[[1 0]]", e.Y.String())
	labels, err := data.Labels(set)
	require.NoError(t, err)
	assert.Equal(t, []int{0, 255}, labels)

	for message, transform := range map[string]data.Transform{
		"255 is not among [0 1]":  data.Relabel(map[int]int{0: 0, 1: 1}),
		"smaller than the window": data.RandomCrop(2, 2),
		"the 3 channels":          data.Normalize([]float32{0, 0, 0}, []float32{1, 1, 1}),
	} {
		_, err := data.Map(set, transform).At(0)
		assert.ErrorContains(t, err, "a.png: ")
		assert.ErrorContains(t, err, message)
	}
}

func TestConfusion(t *testing.T) {
	c := data.NewConfusion(4, 11)
	assert.True(t, math.IsNaN(c.Accuracy()))
	require.NoError(t, c.Add(graph.New([]int{0, 0, 1, 2}, 2, 2), graph.New([]uint8{0, 1, 1, 11}, 2, 2)))
	require.NoError(t, c.Add(graph.New([]int{1, 2}), graph.New([]int{1, 0})))
	assert.ErrorContains(t, c.Add(graph.New([]int{0, 0}), graph.New([]int{0, 4})), "label 4")
	assert.ErrorContains(t, c.Add(graph.New([]int{0}), graph.New([]int{0}, 1, 1)), "shapes differ")
	assert.ErrorContains(t, c.Add(graph.New([]float32{0}), graph.New([]int{0})), "integers")

	assert.Equal(t, []int{1, 0, 1, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, graph.Values[int](c.Matrix()))
	assert.InDelta(t, 3.0/5, c.Accuracy(), 1e-15)
	assert.InDeltaSlice(t, []float64{1.0 / 3, 2.0 / 3, 0, math.NaN()}, c.IoU(), 1e-15)
	assert.InDelta(t, 1.0/3, c.MeanIoU(), 1e-15)

	c = data.NewConfusion(2, 0)
	require.NoError(t, c.Add(graph.New([]int{0, 1, 1}), graph.New([]int{1, 1, 0})))
	assert.InDelta(t, 0.5, c.MeanIoU(), 1e-15)
}

func TestLabelsOfAnyIntegerType(t *testing.T) {
	x := graph.New([]float32{1, 2})
	labels, err := data.Labels(data.Map(data.Tensors(x, graph.New([]uint8{255, 0})), data.Relabel(map[int]int{0: 0, 255: 1})))
	require.NoError(t, err)
	assert.Equal(t, []int{0, 1}, labels)
	_, err = data.Labels(data.Tensors(x, graph.Tensor{}))
	assert.ErrorContains(t, err, "there are no class numbers")
}

func TestFolderOutsideTheFileSystem(t *testing.T) {
	for _, folder := range []string{"/data/cats", "../cats"} {
		_, _, err := data.ImageClasses(fstest.MapFS{}, folder, data.RGB)
		assert.ErrorContains(t, err, folder+" is not a relative path")
	}
}
