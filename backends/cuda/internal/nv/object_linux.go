//go:build amd64 || arm64

package nv

import (
	"github.com/ebitengine/purego"

	"github.com/tapir/tapir/internal/dynlib"
)

var register = purego.RegisterFunc

func openObject(file string) (uintptr, error) {
	return dynlib.Open(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func lookUp(object uintptr, symbol string) uintptr {
	address, _ := purego.Dlsym(object, symbol)
	return address
}
