//go:build (linux || darwin) && (amd64 || arm64)

package opencl

import (
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/tapir/tapir/internal/dynlib"
)

var openCLFile, clBlastFile = func() (string, string) {
	if runtime.GOOS == "darwin" {
		return "/System/Library/Frameworks/OpenCL.framework/OpenCL", "libclblast.dylib"
	}
	return "libOpenCL.so.1", "libclblast.so.1"
}()

func openLibrary(file string) (uintptr, error) { return dynlib.Open(file, purego.RTLD_NOW) }

func findSymbol(library uintptr, name string) (uintptr, error) { return dynlib.Find(library, name) }
