// Package cpu runs programs on the processor.
package cpu

import (
	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
)

func init() {
	backends.Register("cpu", func() (backends.Device, error) { return reference.Device{}, nil })
}
