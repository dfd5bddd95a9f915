// Bench times tapir, alone or against other frameworks.
//
//	go run ./bench step [-mode train|infer|infer1] [-seconds N] [-profile] WORKLOAD
//	go run ./bench matmul [-seconds N]
//	go run ./bench compare [-set standard|awkward|fresh] [-mode M] [-peers A,B] [-rounds N] [-seconds N] [WORKLOAD...]
//	go run ./bench dynamic|recipes [-rounds N] [WORKLOAD]
//	go run ./bench ops [-run REGEXP] [-sizes N,N] [-seconds N] [-csv FILE]
//	go run ./bench onnx [-rounds N] [-seconds N] [-alone [-cpuprofile FILE]] [MODEL...]
//	go run ./bench distributed [-rounds N] [-seconds N] [WORKLOAD...]
//
// Compare and ops run the peers that peers/install.sh has put in the folder named by TAPIR_PEERS.
// Flags may come before or after the workloads. Give a command -h to list its flags.
package main

import (
	"flag"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	_ "github.com/tapir/tapir/backends/cuda"   // for TAPIR_DEVICE=cuda
	_ "github.com/tapir/tapir/backends/opencl" // for TAPIR_DEVICE=opencl
	"github.com/tapir/tapir/bench/internal/workloads"
)

var commands = map[string]func(out io.Writer, args []string) error{
	"step":        stepCommand,
	"matmul":      matmulCommand,
	"compare":     compareCommand,
	"dynamic":     loops{"dynamic", workloads.Dynamic}.command,
	"recipes":     loops{"recipes", workloads.Recipes}.command,
	"ops":         opsCommand,
	"onnx":        onnxCommand,
	"distributed": distributedCommand,
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		log.Fatalf("usage: bench %s [flags] [workloads]", strings.Join(slices.Sorted(maps.Keys(commands)), "|"))
	}
	if err := commands[os.Args[1]](os.Stdout, os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// parse sets the flags, wherever they stand in args, and returns the other arguments.
func parse(flags *flag.FlagSet, args []string) (rest []string) {
	for {
		_ = flags.Parse(args) // it exits on an error
		if flags.NArg() == 0 {
			return rest
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}
