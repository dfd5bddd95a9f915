package nv_test

import (
	"fmt"

	"github.com/tapir/tapir/backends/cuda/internal/nv"
)

func ExampleStatus() {
	err := fmt.Errorf("allocating: %w", &nv.Error{Call: "cuMemAlloc", Status: nv.CUDA_ERROR_OUT_OF_MEMORY})
	fmt.Println(nv.Status(err) == nv.CUDA_ERROR_OUT_OF_MEMORY)
	// Output: true
}
