package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/tapir/tapir/formats/npy"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
)

// onnxCommand times ONNX models in tapir and in ONNX Runtime, and prints a table in Markdown.
// A model is a folder that holds model.onnx, input_0.npy and so on.
func onnxCommand(out io.Writer, args []string) error {
	flags := flag.NewFlagSet("onnx", flag.ExitOnError)
	rounds := flags.Int("rounds", 3, "how many times to run each program")
	seconds := flags.Float64("seconds", 2, "how long to time runs for")
	alone := flags.Bool("alone", false, "time only tapir, on one model, and print JSON")
	profile := flags.String("cpuprofile", "", "with -alone, write a CPU profile to this file")
	models, err := findModels(parse(flags, args))
	switch {
	case err != nil:
		return err
	case *alone && len(models) == 1:
		return timeModel(out, models[0], *seconds, *profile)
	case *alone || *rounds < 1:
		return errors.New("-alone takes one model, and -rounds must be at least 1")
	case os.Getenv("TAPIR_PYTHON") == "":
		return errors.New("set TAPIR_PYTHON to a Python that has onnxruntime and numpy")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	folder, remove, err := unpackScripts()
	if err != nil {
		return err
	}
	defer remove()
	duration := fmt.Sprint("--seconds=", *seconds)
	programs := []program{
		{"tapir", self, []string{"onnx", "-alone", duration}},
		{"onnxruntime", os.Getenv("TAPIR_PYTHON"), []string{filepath.Join(folder, "peers", "onnxruntime_step.py"), duration}},
	}
	var contests []contest
	var failures error
	for _, model := range models {
		c, err := takeTurns(programs, ".", model, *rounds)
		c.workload = filepath.Base(model)
		contests, failures = append(contests, c), errors.Join(failures, err)
	}
	_, err = fmt.Fprintf(out, "%s\nEach figure is the best of %d runs of %g s.\n", table(contests), *rounds, *seconds)
	return errors.Join(failures, err)
}

// findModels returns the folders with these paths, or names in $TAPIR_TESTDATA/models. No names means all there.
func findModels(names []string) (folders []string, err error) {
	public := filepath.Join(os.Getenv("TAPIR_TESTDATA"), "models")
	for _, name := range names {
		if _, err := os.Stat(name); err != nil {
			name = filepath.Join(public, name)
		}
		folders = append(folders, name)
	}
	if len(names) == 0 {
		files, _ := filepath.Glob(filepath.Join(public, "*", "model.onnx"))
		for _, file := range files {
			folders = append(folders, filepath.Dir(file))
		}
	}
	if len(folders) == 0 {
		return nil, errors.New("no models: name their folders, or set TAPIR_TESTDATA")
	}
	return folders, nil
}

func timeModel(out io.Writer, folder string, seconds float64, profile string) (err error) {
	model, err := onnx.Load(filepath.Join(folder, "model.onnx"))
	if err != nil {
		return err
	}
	inputs := make([]graph.Tensor, len(model.Inputs))
	for i := range inputs {
		if inputs[i], err = npy.ReadFile(filepath.Join(folder, fmt.Sprintf("input_%d.npy", i))); err != nil {
			return err
		}
	}
	if profile != "" {
		var f *os.File
		if f, err = os.Create(profile); err != nil {
			return err
		}
		defer func() { pprof.StopCPUProfile(); err = errors.Join(err, f.Close()) }()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
	}
	m, err := measure(seconds, func(int) error {
		_, err := model.Run(inputs...)
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(result{Peer: "tapir", Options: []string{}, Workload: filepath.Base(folder), measurement: m})
}
