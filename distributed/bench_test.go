package distributed_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/distributed"
)

// BenchmarkSteadyStep has a model so small that a step is little but recording and votes. It counts both ranks.
func BenchmarkSteadyStep(b *testing.B) {
	b.ReportAllocs()
	require.NoError(b, distributed.Local(logicalCPUs(2), func(w *distributed.World) error {
		_, j := pair(w, segmenter)
		j.train(6)
		batch := j.next()
		if err := w.OnFirst(func() error { b.ResetTimer(); return nil }); err != nil {
			return err
		}
		for range b.N {
			if _, err := j.step(batch); err != nil {
				return err
			}
		}
		return nil
	}))
}
