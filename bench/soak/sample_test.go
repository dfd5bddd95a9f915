package main

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGrowthIsToldFromNoise(t *testing.T) {
	history := func(heap ...float64) (samples []sample) {
		for _, megabytes := range heap {
			samples = append(samples, sample{megabytes})
		}
		return samples
	}
	assert.NoError(t, growth(history(10, 30, 50, 48, 55, 50, 52, 49, 51, 50, 70, 53)))
	assert.EqualError(t, growth(history(50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61)), "heap MB grew from 55 to 60")
}

func TestAMomentOfSoakingRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	history, err := soak("", 2, 2, 100*time.Millisecond)
	assert.NoError(t, err)
	assert.Len(t, history, 2)
}
