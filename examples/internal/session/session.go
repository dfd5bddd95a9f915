// Package session has what the examples share: common flags, and a training loop with a progress
// bar, a loss plot, and a checkpoint that Ctrl-C writes and -resume reads.
package session

import (
	"context"
	"flag"
	"log"
	"path/filepath"

	_ "github.com/tapir/tapir/backends/cuda"   // for TAPIR_DEVICE=cuda
	_ "github.com/tapir/tapir/backends/opencl" // for TAPIR_DEVICE=opencl
	"github.com/tapir/tapir/distributed"
	"github.com/tapir/tapir/formats/tensorboard"
	"github.com/tapir/tapir/graph"
)

// A Session is one run of an example.
type Session struct {
	Out     string // the folder to write in
	Resume  bool   // whether to go on from the checkpoint there
	Profile bool   // whether to profile the training

	board     *tensorboard.Writer // nil without -tensorboard
	world     *distributed.World  // nil outside Main
	saveEvery int                 // steps between checkpoints, or 0
	rateGiven bool                // whether the command line has -lr
}

// Main adds -out, -resume, -profile, -save-every, -seed and -tensorboard to the example's flags, parses them, and calls run.
// It exits if that fails.
func Main(name string, run func(context.Context, Session) error) {
	log.SetFlags(0)
	var s Session
	flag.StringVar(&s.Out, "out", filepath.Join("out", name), "the `folder` for the checkpoint and the pictures")
	flag.BoolVar(&s.Resume, "resume", false, "go on from the checkpoint in the -out folder")
	flag.BoolVar(&s.Profile, "profile", false, "print where training spends its time, and write a report in the -out folder")
	seed := flag.Int64("seed", 1, "the seed of the weights, the batches and every other random choice")
	flag.IntVar(&s.saveEvery, "save-every", 0, "write the checkpoint every `n` steps too, for a run that may be killed")
	run = withBoard(run)
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: see -help", flag.Arg(0))
	}
	flag.Visit(func(f *flag.Flag) { s.rateGiven = s.rateGiven || f.Name == "lr" })
	graph.Seed(*seed)
	if err := s.runOnRanks(run); err != nil {
		log.Fatal(err)
	}
}

// Path returns the path of a file in the session's folder.
func (s Session) Path(name string) string { return filepath.Join(s.Out, name) }

// profileFolder returns where this rank writes a profile, or nothing if it takes none.
func (s Session) profileFolder() string {
	if !s.Profile || !s.first() {
		return ""
	}
	return s.Path("profile")
}
