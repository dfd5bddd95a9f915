package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tapir/tapir/bench/internal/workloads"
)

// loopSteps is the length of a run, as in peers/torch_dynamic.py.
const loopSteps = 500

// loops are whole training loops. Their name is that of their command, and of their script for PyTorch.
type loops struct {
	name string
	all  map[string]workloads.Loop
}

// command times the loops beside eager PyTorch. Given the name of one, it times tapir alone.
func (l loops) command(out io.Writer, args []string) error {
	flags := flag.NewFlagSet(l.name, flag.ExitOnError)
	rounds := flags.Int("rounds", 2, "how many times to run each program")
	chosen, all := parse(flags, args), slices.Sorted(maps.Keys(l.all))
	switch {
	case len(chosen) == 1 && slices.Contains(all, chosen[0]):
		return l.time(out, chosen[0])
	case len(chosen) > 0 || *rounds < 1:
		return fmt.Errorf("usage: bench %s [-rounds N] [%s]", l.name, strings.Join(all, "|"))
	}
	programs, err := findPeers(os.Getenv("TAPIR_PEERS"), []string{"torch", "torch-openblas"})
	if err != nil {
		return err
	}
	for i := range programs {
		programs[i].args = []string{"peers/torch_" + l.name + ".py"}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return hold(out, append([]program{{"tapir", self, []string{l.name}}}, programs...), "train", all, *rounds)
}

// time prints the mean time of a step, with all planning counted.
func (l loops) time(out io.Writer, name string) error {
	train := l.all[name]()
	var m measurement
	for i := range loopSteps {
		ms, err := timeStep(func(int) error { _, err := train(); return err }, i)
		if err != nil {
			return err
		}
		if m.StepMS += ms / loopSteps; i == 0 {
			m.FirstStepMS = ms
		}
	}
	m.PeakRSSMB = peakMemoryMB()
	return json.NewEncoder(out).Encode(result{Peer: "tapir", Options: []string{}, Workload: name, measurement: m})
}
