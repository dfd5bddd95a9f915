package tests

import (
	"flag"
	"os"
	"testing"

	"github.com/tapir/tapir/graph"
)

type T = graph.Tensor

// TestMain makes the property tests repeat themselves, unless the command line says otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
