package guard_test

import (
	"testing"

	"github.com/tapir/tapir/backends/cpu/internal/jit/guard"
)

func Example() {
	_ = func(t *testing.T) { // in a test
		input := guard.Copy(t, []float32{1, 2, 3})
		t.Log(input) // a kernel that reads a fourth element crashes
	}
}
