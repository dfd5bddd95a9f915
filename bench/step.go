package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/tapir/tapir/bench/internal/workloads"
	"github.com/tapir/tapir/graph"
)

// A result is the line of JSON that tapir and each peer print for a workload.
type result struct {
	Peer     string   `json:"peer"`
	Options  []string `json:"options"`
	Workload string   `json:"workload"`
	measurement
}

// stepCommand times a training step: next batch, forward, backward, update, read the loss.
func stepCommand(out io.Writer, args []string) error {
	flags := flag.NewFlagSet("step", flag.ExitOnError)
	seconds := flags.Float64("seconds", 3, "how long to time steps for")
	names := parse(flags, args)
	if len(names) != 1 {
		return fmt.Errorf("usage: bench step [-seconds N] %s", strings.Join(workloads.Names(), "|"))
	}
	w, err := workloads.Find(names[0])
	if err != nil {
		return err
	}
	var batches [8]struct{ x, y graph.Tensor }
	random := rand.New(rand.NewPCG(0, 0))
	for i := range batches {
		batches[i].x, batches[i].y = w.Input.Random(random), w.Target.Random(random)
	}
	train := w.Trainer(w.NewModel())
	m, err := measure(*seconds, func(step int) error {
		batch := &batches[step%len(batches)]
		_, err := train(batch.x, batch.y)
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(result{Peer: "tapir", Options: []string{}, Workload: w.Name, measurement: m})
}
