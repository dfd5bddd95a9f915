package main

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"
)

// A measurement is what repeating a step has cost.
type measurement struct {
	StepMS        float64 `json:"step_ms"` // the median
	FirstStepMS   float64 `json:"first_step_ms"`
	PeakRSSMB     int     `json:"peak_rss_mb"`
	AllocsPerStep uint64  `json:"allocs_per_step"`
}

const (
	warmUpSteps = 5
	minSteps    = 5
	maxSamples  = 8192
)

// measure warms step up, and then times it for some seconds, as the peers do. Of very many steps
// it keeps a random sample, so that its own memory does not count.
func measure(seconds float64, step func(i int) error) (measurement, error) {
	var m measurement
	for i := range warmUpSteps {
		ms, err := timeStep(step, i)
		if err != nil {
			return m, err
		}
		if i == 0 {
			m.FirstStepMS = ms
		}
	}
	samples, steps := make([]float64, 0, maxSamples), 0
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for start := time.Now(); steps < minSteps || time.Since(start).Seconds() < seconds; steps++ {
		ms, err := timeStep(step, warmUpSteps+steps)
		if err != nil {
			return m, err
		}
		if steps < maxSamples {
			samples = append(samples, ms)
		} else if i := rand.IntN(steps + 1); i < maxSamples {
			samples[i] = ms
		}
	}
	runtime.ReadMemStats(&after)
	m.StepMS, m.PeakRSSMB, m.AllocsPerStep = median(samples), peakMemoryMB(), (after.Mallocs-before.Mallocs)/uint64(steps)
	return m, nil
}

func timeStep(step func(i int) error, i int) (ms float64, err error) {
	start := time.Now()
	err = step(i)
	return float64(time.Since(start)) / float64(time.Millisecond), err
}

// median sorts values, and returns their median.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
