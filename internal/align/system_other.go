//go:build !linux

package align

import "math"

func preferHugePages([]byte) {}

func machineBytes() uint64 { return math.MaxUint64 }
