package graph_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/graph"
)

func TestSetAllAndSnapshotAreOneMoment(t *testing.T) {
	a, b := graph.NewVar(graph.Scalar(0)), graph.NewVar(graph.Scalar(0))
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := range 2000 {
			graph.SetAll(map[*graph.Var]graph.Tensor{a: graph.Scalar(i), b: graph.Scalar(-i)})
		}
	})
	for range 2000 {
		values := graph.Snapshot(a, b)
		assert.Zero(t, values[0].Item()+values[1].Item())
	}
	writer.Wait()
	assert.Error(t, graph.Try(func() { graph.SetAll(map[*graph.Var]graph.Tensor{a: graph.Scalar(7), b: {}}) }))
	assert.Equal(t, 1999.0, a.Value().Item())
}
