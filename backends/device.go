package backends

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A Device compiles programs. Devices are compared with ==, and are safe for concurrent use.
type Device interface {
	// Name returns the name that the device is registered under.
	Name() string
	// Compile returns a plan for p. It does not change p.
	Compile(p *Program) (Plan, error)
}

var registry = struct {
	sync.Mutex
	open map[string]func() (Device, error)
}{open: map[string]func() (Device, error){}}

// Register makes a device available to [Open]. A backend calls it from an init function.
func Register(name string, open func() (Device, error)) {
	registry.Lock()
	defer registry.Unlock()
	registry.open[name] = sync.OnceValues(open)
}

// Open returns the device registered under name.
func Open(name string) (Device, error) {
	registry.Lock()
	defer registry.Unlock()
	open, ok := registry.open[name]
	if !ok {
		return nil, fmt.Errorf("unknown device %q: this program has %s", name, strings.Join(slices.Sorted(maps.Keys(registry.open)), ", "))
	}
	return open()
}
