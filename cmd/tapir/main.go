// Tapir inspects, converts, runs and profiles model files.
//
//	tapir inspect FILE...
//	tapir run -out DIR MODEL.onnx INPUT.npy...
//	tapir convert [-under PATH] [-dtype TYPE] [-shard MB] [-force] FROM TO
//	tapir profile [-out DIR] [-runs N] [-size N] MODEL.onnx [INPUT.npy...]
//	tapir devices
//
// Flags come before the other arguments. Give a command -h to list them. TAPIR_DEVICE picks the device.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tapir/tapir/graph"
)

// An action does a command's work on the arguments that follow its flags.
type action func(out io.Writer, args []string) error

type command struct {
	name, arguments, purpose string
	setup                    func(*flag.FlagSet) action // declares the flags
}

var commands = []command{
	{"inspect", "FILE...", "Describe ONNX, safetensors, PyTorch and NumPy files.", inspectCommand},
	{"run", "-out DIR MODEL.onnx INPUT.npy...", "Run a model, and write its outputs as 0.npy, 1.npy and so on.", runCommand},
	{"convert", "[FLAG...] FROM TO", "Write a file's tensors in the format that the end of TO names.", convertCommand},
	{"profile", "[FLAG...] MODEL.onnx [INPUT.npy...]", "Show where a model's time and memory go.", profileCommand},
	{"devices", "", "List the devices that TAPIR_DEVICE can name.", devicesCommand},
}

// errUsage is an action's answer to a command line that it cannot use.
var errUsage = errors.New("wrong arguments")

func main() { os.Exit(execute(os.Args[1:], os.Stdout, os.Stderr)) }

// execute returns the exit status: 1 after a failure, and 2 for a mistake in the command line.
func execute(args []string, out, complaints io.Writer) int {
	if len(args) == 0 {
		usage(complaints)
		return 2
	}
	if slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		usage(out)
		return 0
	}
	for _, c := range commands {
		if c.name == args[0] {
			return c.execute(args[1:], out, complaints)
		}
	}
	printf(complaints, "tapir: unknown command %q\n", args[0])
	usage(complaints)
	return 2
}

func (c command) execute(args []string, out, complaints io.Writer) int {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(complaints)
	flags.Usage = func() {
		printf(complaints, "usage: tapir %s %s\n%s\n", c.name, c.arguments, c.purpose)
		flags.PrintDefaults()
	}
	act := c.setup(flags)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if failure := graph.Try(func() { err = act(out, flags.Args()) }); failure != nil {
		err = failure
	}
	if errors.Is(err, errUsage) {
		flags.Usage()
		return 2
	} else if err != nil {
		printf(complaints, "tapir %s: %v\n", c.name, err)
		return 1
	}
	return 0
}

func usage(w io.Writer) {
	printf(w, "usage:\n")
	for _, c := range commands {
		printf(w, "  tapir %s %s\n      %s\n", c.name, c.arguments, c.purpose)
	}
}

// printf is for a terminal, where a failure has nowhere to be reported.
func printf(w io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(w, format, args...) }
