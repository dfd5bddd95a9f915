package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/examples/internal/digits"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// A linear model stands in for the network, to keep the test quick without generated code.
func TestTrainPredictAndDraw(t *testing.T) {
	trainingSet, testSet, err := digits.Load("")
	require.NoError(t, err)
	first := func(set digits.Set, n int) digits.Set {
		return digits.Set{Images: ops.Slice(set.Images, 0, 0, n), Labels: ops.Slice(set.Labels, 0, 0, n)}
	}
	trainingSet, testSet = first(trainingSet, 1000), first(testSet, 200)

	graph.Seed(1)
	s := session.Session{Out: t.TempDir()}
	model := layers.NewSequential(layers.NewFlatten(), layers.NewLinear(digits.Side*digits.Side, 10))
	require.NoError(t, train(t.Context(), s, model, trainingSet))
	guesses, err := predict(t.Context(), model, testSet)
	require.NoError(t, err)
	assert.Greater(t, ops.Sum(ops.Equal(guesses, testSet.Labels)).Item(), 150.0)
	assert.NoError(t, s.WritePNG("guesses.png", drawGuesses(testSet, guesses)))
}
