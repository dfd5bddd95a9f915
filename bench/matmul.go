package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"

	"github.com/tapir/tapir/backends/cpu"
	"github.com/tapir/tapir/bench/internal/workloads"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// matmulCommand times a large float32 product, and sets it against the most that the processor can do.
func matmulCommand(out io.Writer, args []string) error {
	flags := flag.NewFlagSet("matmul", flag.ExitOnError)
	seconds := flags.Float64("seconds", 3, "how long to time products for")
	if len(parse(flags, args)) > 0 {
		return errors.New("usage: bench matmul [-seconds N]")
	}
	peak, err := cpu.PeakFLOPS()
	if err != nil {
		return err
	}
	const size = 1024
	matrix, random := workloads.Data{Shape: []int{size, size}}, rand.New(rand.NewPCG(0, 0))
	a, b := matrix.Random(random), matrix.Random(random)
	m, err := measure(*seconds, func(int) error { return graph.Try(func() { ops.MatMul(a, b) }) })
	if err != nil {
		return err
	}
	flops := 2 * size * size * size / (m.StepMS / 1e3)
	_, err = fmt.Fprintf(out, "%s, %d threads: the measured float32 FMA peak is %.0f GFLOP/s.\n"+
		"A %d³ float32 MatMul takes %.2f ms: %.0f GFLOP/s, or %.1f%% of the peak.\n",
		processorName(), runtime.GOMAXPROCS(0), peak/1e9, size, m.StepMS, flops/1e9, 100*flops/peak)
	return err
}
