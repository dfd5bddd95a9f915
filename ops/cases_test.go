package ops_test

import (
	"flag"
	"testing"

	"github.com/tapir/tapir/internal/optest"
)

var python = flag.String("record", "", "a Python interpreter with PyTorch, for TestRecord to record with")

func TestCases(t *testing.T) { optest.Check(t) }

func BenchmarkCases(b *testing.B) { optest.Time(b) }

func TestRecord(t *testing.T) {
	if *python == "" {
		t.Skip("recording needs -record PYTHON")
	}
	optest.Record(t, *python)
}
