package checkpoint_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/optim"
)

func Example() {
	folder, err := os.MkdirTemp("", "")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "run.safetensors")

	model := layers.NewLinear(3, 2)
	optimizer := optim.NewAdam(layers.Params(model), 1e-3)
	fmt.Println(checkpoint.Save(path, model, optimizer))
	fmt.Println(checkpoint.Load(path, model, optimizer)) // to resume
	fmt.Println(checkpoint.Load(path, model))            // to predict
	// Output:
	// <nil>
	// <nil>
	// <nil>
}
