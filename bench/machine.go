package main

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// processorName returns the processor's model, or its architecture where the system does not tell.
func processorName() string { return cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH) }

// peakMemoryMB returns the most memory that this process has had resident, or 0 on a system other
// than Linux. Getrusage would count the memory of the parent process, such as `go run`, too.
func peakMemoryMB() int {
	kilobytes, _ := strconv.Atoi(strings.TrimSuffix(procField("/proc/self/status", "VmHWM"), " kB"))
	return kilobytes / 1024
}

// procField returns the value in a file's first "key: value" line with this key, or "" if there is none.
func procField(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if k, value, _ := strings.Cut(line, ":"); strings.TrimSpace(k) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
