package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tapir/tapir/formats/safetensors"
	"github.com/tapir/tapir/formats/weights"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/convert"
)

func convertCommand(flags *flag.FlagSet) action {
	under := flags.String("under", "", "keep only the tensors below this `path`, such as model, and drop it from their names")
	shard := flags.Uint("shard", 0, "the most `megabytes` in a shard, where TO ends in "+safetensors.IndexSuffix+" (default 5000)")
	force := flags.Bool("force", false, "replace TO if it exists")
	typeFor := graph.Tensor.DType
	flags.Func("dtype", "convert floats to this `type`: float16, bfloat16, float32 or float64", func(name string) error {
		for _, d := range []graph.DType{graph.Float16, graph.BFloat16, graph.Float32, graph.Float64} {
			if d.String() == name {
				typeFor = func(graph.Tensor) graph.DType { return d }
				return nil
			}
		}
		return errors.New("it is not a floating-point type")
	})
	return func(out io.Writer, args []string) error {
		if len(args) != 2 {
			return errUsage
		}
		if _, err := os.Stat(args[1]); err == nil && !*force {
			return fmt.Errorf("%s exists: add -force to replace it", args[1])
		}
		f, _, err := open(args[0])
		if err != nil {
			return err
		}
		tensors, err := choose(f.Tensors, *under, typeFor)
		if err != nil {
			return err
		}
		if len(tensors) == 0 {
			return fmt.Errorf("%s has no tensors to convert: tapir inspect lists its names", args[0])
		}
		if *shard > 0 {
			file := safetensors.File{Tensors: tensors, Metadata: map[string]string{"format": "pt"}}
			err = safetensors.WriteShards(args[1], file, int64(*shard)*1e6)
		} else {
			err = weights.WriteFile(args[1], tensors)
		}
		if err == nil {
			printf(out, "wrote %d of %d tensors to %s\n", len(tensors), len(f.Tensors), args[1])
		}
		return err
	}
}

// choose returns the tensors below a path, with floats cast. Those that were tied stay so.
func choose(all map[string]graph.Tensor, under string, typeFor func(graph.Tensor) graph.DType) (map[string]graph.Tensor, error) {
	if under != "" {
		under = strings.TrimSuffix(under, ".") + "."
	}
	chosen, converted := map[string]graph.Tensor{}, map[graph.Tensor]graph.Tensor{}
	for name, x := range all {
		name, below := strings.CutPrefix(name, under)
		if !below {
			continue
		}
		if x.DType().IsFloat() {
			if !converted[x].Defined() {
				var err error
				if converted[x], err = convert.To(under+name, x, typeFor(x)); err != nil {
					return nil, err
				}
			}
			x = converted[x]
		}
		chosen[name] = x
	}
	return chosen, nil
}
