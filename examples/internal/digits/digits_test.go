package digits

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/graph"
)

func TestSample(t *testing.T) {
	training, test, err := Load("")
	require.NoError(t, err)
	assert.Equal(t, []int{10000, 2000}, []int{training.Labels.Len(), test.Labels.Len()})
	assert.Equal(t, []uint8{5, 0, 4, 1, 9}, graph.Values[uint8](training.Labels)[:5])
}

func TestWrongFiles(t *testing.T) {
	_, _, err := Load(t.TempDir())
	assert.ErrorContains(t, err, "train-images-idx3-ubyte")

	labels := &fstest.MapFile{Data: []byte{0, 0, 8, 1, 0, 0, 0, 1, 7}}
	_, err = load(fstest.MapFS{"train-images-idx3-ubyte": labels, "train-labels-idx1-ubyte": labels}, "train")
	assert.ErrorContains(t, err, "have uint8[1] images and uint8[1] labels, not uint8[1 28 28] images")
}
