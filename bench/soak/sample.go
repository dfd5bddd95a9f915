package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// The figures of a sample, with how far above its plateau each may end.
var figures = [...]struct {
	name  string
	slack float64
}{{"heap MB", 0.05}, {"resident MB", 0.05}, {"code MB", 0.05}, {"device MB", 0.05}, {"goroutines", 0}}

// A sample has a value for each of the figures.
type sample [len(figures)]float64

func headings() (line string) {
	for _, f := range figures {
		line += fmt.Sprintf(" %12s", f.name)
	}
	return line
}

func (s sample) String() (line string) {
	for _, value := range s {
		line += fmt.Sprintf(" %12.4g", value)
	}
	return line
}

// measure samples the process. Some bytes of Go's heap stand in for an accelerator's, which has held up to peak.
func measure(held, peak int) (sample, error) {
	runtime.GC() // the collection after this one empties the sync.Pools
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	resident, residentErr := residentBytes()
	code, codeErr := codeBytes()
	megabytes := func(n int) float64 { return float64(n) / 1e6 }
	return sample{
		megabytes(int(stats.HeapAlloc) - held), megabytes(resident - held), megabytes(code), megabytes(peak), float64(runtime.NumGoroutine()),
	}, errors.Join(residentErr, codeErr)
}

func residentBytes() (int, error) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var size, pages int
	_, err = fmt.Sscan(string(text), &size, &pages)
	return pages * os.Getpagesize(), err
}

// codeBytes returns the size of the executable pages that belong to no file.
func codeBytes() (n int, err error) {
	text, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 5 && fields[1] == "r-xp" {
			var start, end int
			if _, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end); err != nil {
				return 0, err
			}
			n += end - start
		}
	}
	return n, nil
}

// growth returns an error for each figure whose median in the last quarter of a run is above its most in the second.
func growth(history []sample) error {
	var errs []error
	quarter := len(history) / 4
	for i, f := range figures {
		var values []float64
		for _, s := range history {
			values = append(values, s[i])
		}
		plateau, last := slices.Max(values[quarter:2*quarter]), slices.Sorted(slices.Values(values[len(values)-quarter:]))
		if end := last[quarter/2]; end > plateau*(1+f.slack) {
			errs = append(errs, fmt.Errorf("%s grew from %.4g to %.4g", f.name, plateau, end))
		}
	}
	return errors.Join(errs...)
}
