package main

import (
	"fmt"
	"image"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
)

// writeBars writes images of a size that the U-Net cannot halve, each with a bar that is its own mask.
func writeBars(t *testing.T) string {
	root := t.TempDir()
	for _, name := range []string{"train/images", "train/masks", "test/images", "test/masks"} {
		s := session.Session{Out: filepath.Join(root, name)}
		require.NoError(t, os.MkdirAll(s.Out, 0o777))
		for i := range 8 {
			bar := image.NewGray(image.Rect(0, 0, 9, 11))
			for j := range 4 * bar.Stride {
				bar.Pix[i*bar.Stride+j] = 255
			}
			require.NoError(t, s.WritePNG(fmt.Sprint(i, ".png"), bar))
		}
	}
	return root
}

func TestLearnsFromAFolder(t *testing.T) {
	graph.Seed(1)
	*folder, *epochs, *rate, widths = writeBars(t), 15, 0.03, []int{8, 8}
	s := session.Session{Out: t.TempDir()}
	require.NoError(t, run(t.Context(), s))
	assert.FileExists(t, s.Path("test-7.png"))

	job, err := readTask(*folder, "auto")
	require.NoError(t, err)
	model := newModel(job.classes)
	s.Resume = true // with no steps left, this only loads
	require.NoError(t, train(t.Context(), s, model, job))
	scores, err := evaluate(t.Context(), model, job.test, job.classes)
	require.NoError(t, err)
	assert.Greater(t, scores.MeanIoU(), 0.95)
}

func TestChooseVoid(t *testing.T) {
	twelve := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	for _, c := range []struct {
		flag     string
		values   []int
		inLabels bool
		want     int
	}{
		{"auto", []int{0, 255}, false, noVoid},
		{"auto", []int{0, 128, 255}, false, noVoid},
		{"auto", []int{0, 1, 255}, false, 255},
		{"auto", twelve, true, 11},
		{"auto", twelve, false, noVoid},
		{"none", twelve, true, noVoid},
		{"0", twelve, true, 0},
	} {
		got, err := chooseVoid(c.flag, c.values, c.inLabels)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, "%v", c)
	}
}

func TestDigitScenes(t *testing.T) {
	job, err := digitScenes()
	require.NoError(t, err)
	example, err := job.train.At(0)
	require.NoError(t, err)
	classes := map[int]bool{}
	for _, class := range graph.Values[int](example.Y) {
		classes[class] = true
	}
	assert.Equal(t, map[int]bool{0: true, 6: true, 1: true, 5: true}, classes, "MNIST begins with 5, 0 and 4")
}
