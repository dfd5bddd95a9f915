//go:build linux && amd64

package standin_test

import (
	"log"

	"github.com/tapir/tapir/backends/cuda/internal/standin"
)

// A program with TAPIR_CUDA_PATH=out/standin then runs CUDA on the CPU.
func ExampleInstall() {
	if err := standin.Install("out/standin"); err != nil {
		log.Fatal(err)
	}
}
