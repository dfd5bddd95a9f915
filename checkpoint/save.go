package checkpoint

import (
	"fmt"
	"io"

	"github.com/tapir/tapir/formats/safetensors"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/replace"
)

// Save writes the parts, any other variable that an optimizer among them trains, and the default random stream to a file.
// The file is replaced only once the new one is whole and on the disk, so a crash or a full disk leaves the old one.
//
// Another goroutine may be training meanwhile: Save sees the models and optimizers between two
// steps. It must not be called from inside a step.
func Save(path string, parts ...any) error {
	if err := save(path, parts); err != nil {
		return fmt.Errorf("saving checkpoint %s: %w", path, err)
	}
	return nil
}

func save(path string, args []any) error {
	file, err := fileOf(args)
	if err != nil {
		return err
	}
	return replace.File(path, func(w io.Writer) error { return safetensors.Encode(w, file) })
}

// Encode is like [Save], but writes to w.
func Encode(w io.Writer, parts ...any) error {
	file, err := fileOf(parts)
	if err != nil {
		return err
	}
	return safetensors.Encode(w, file)
}

func fileOf(args []any) (file safetensors.File, err error) {
	parts, err := partsOf(args)
	if err != nil {
		return file, err
	}
	others, lists, err := trained(parts)
	if err != nil {
		return file, err
	}
	err = graph.Try(func() {
		file.Tensors = gather(append(parts, others, randomPart()))
		for name, list := range lists {
			file.Tensors[paramNamesFolder+name] = list
		}
		file.Metadata = metadataOf(file.Tensors)
	})
	return file, err
}
