package main

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// A linear model stands in for the network, to keep the test quick without generated code.
func TestTrainPredictAndDraw(t *testing.T) {
	trainingSet, testSet, err := loadMNIST("")
	require.NoError(t, err)
	require.Equal(t, []int{10000, 2000}, []int{trainingSet.labels.Len(), testSet.labels.Len()})
	first := func(set digits, n int) digits {
		return digits{ops.Slice(set.images, 0, 0, n), ops.Slice(set.labels, 0, 0, n)}
	}
	trainingSet, testSet = first(trainingSet, 1000), first(testSet, 200)

	graph.Seed(1)
	model := layers.NewSequential(layers.NewFlatten(), layers.NewLinear(side*side, 10))
	losses, err := train(model, trainingSet, 2)
	require.NoError(t, err)
	assert.Len(t, losses, 32)
	guesses, err := predict(model, testSet)
	require.NoError(t, err)
	assert.Greater(t, ops.Sum(ops.Equal(guesses, testSet.labels)).Item(), 150.0)

	path := filepath.Join(t.TempDir(), "report.png")
	require.NoError(t, drawReport(path, losses, testSet, guesses))
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = png.Decode(bytes.NewReader(file))
	assert.NoError(t, err)
}

func TestWrongFiles(t *testing.T) {
	_, _, err := loadMNIST(t.TempDir())
	assert.ErrorContains(t, err, "train-images-idx3-ubyte")

	labels := &fstest.MapFile{Data: []byte{0, 0, 8, 1, 0, 0, 0, 1, 7}}
	_, err = loadDigits(fstest.MapFS{"train-images-idx3-ubyte": labels, "train-labels-idx1-ubyte": labels}, "train")
	assert.ErrorContains(t, err, "have uint8[1] images and uint8[1] labels, not uint8[1 28 28] images")
}
