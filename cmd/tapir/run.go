package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tapir/tapir/formats/npy"
	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

func runCommand(flags *flag.FlagSet) action {
	folder := flags.String("out", "", "the `folder` for the outputs, which is made if need be")
	return func(out io.Writer, args []string) error {
		if len(args) == 0 || *folder == "" {
			return errUsage
		}
		model, err := onnx.Load(args[0])
		if err != nil {
			return err
		}
		inputs, err := readInputs(model, args[1:])
		if err != nil {
			return err
		}
		for i := range model.Outputs {
			if path := outputPath(*folder, i); isAmong(path, args[1:]) {
				return fmt.Errorf("an output would replace the input %s: choose another -out", path)
			}
		}
		outputs, err := model.Run(inputs...)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(*folder, 0o777); err != nil {
			return err
		}
		for i, y := range outputs {
			path := outputPath(*folder, i)
			if y.DType() == graph.BFloat16 { // which NumPy lacks
				y = ops.Cast(y, graph.Float32)
			}
			if err := npy.WriteFile(path, y); err != nil {
				return err
			}
			printf(out, "%s: %s %v\n", path, printable(model.Outputs[i].Name), typeOf(y))
		}
		return nil
	}
}

func outputPath(folder string, i int) string { return filepath.Join(folder, strconv.Itoa(i)+".npy") }

// isAmong reports whether a path leads to the same file as one of the others.
func isAmong(path string, others []string) bool {
	file, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(others, func(name string) bool {
		other, err := os.Stat(name)
		return err == nil && os.SameFile(file, other)
	})
}

func readInputs(model *onnx.Model, paths []string) (inputs []graph.Tensor, err error) {
	if len(paths) != len(model.Inputs) {
		return nil, fmt.Errorf("the model needs a file for each of its inputs, %q, and was given %d", model.Inputs, len(paths))
	}
	inputs = make([]graph.Tensor, len(paths))
	for i, path := range paths {
		if inputs[i], err = npy.ReadFile(path); err != nil {
			return nil, err
		}
		if model.Inputs[i].DType == graph.BFloat16 && inputs[i].DType().IsFloat() {
			inputs[i] = ops.Cast(inputs[i], graph.BFloat16)
		}
	}
	return inputs, nil
}
