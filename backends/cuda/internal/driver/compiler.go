package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tapir/tapir/backends/cuda/internal/nv"
)

// A Compiler makes binaries for one kind of GPU. It needs no driver, and is safe for concurrent use.
type Compiler struct {
	nvrtc    *nv.NVRTC
	options  []string
	size     func(nv.Program, *nv.Size) error
	binary   func(nv.Program, *byte) error
	identity string
}

// newCompiler returns the compiler for a compute capability, such as 90. For a GPU that is newer than
// NVRTC it makes PTX, which the driver finishes.
func newCompiler(nvrtc *nv.NVRTC, capability int) (*Compiler, error) {
	var major, minor, count int32
	if err := errors.Join(nvrtc.Version(&major, &minor), nvrtc.GetNumSupportedArchs(&count)); err != nil {
		return nil, err
	}
	known := make([]int32, max(count, 1))
	if err := nvrtc.GetSupportedArchs(&known[0]); err != nil {
		return nil, err
	}
	c := &Compiler{nvrtc: nvrtc, size: nvrtc.GetCUBINSize, binary: nvrtc.GetCUBIN}
	target := fmt.Sprint("sm_", capability)
	switch at, found := slices.BinarySearch(known, int32(capability)); { // NVRTC sorts them
	case found:
	case at == 0:
		return nil, fmt.Errorf("the GPU is %s, and NVRTC %d.%d needs sm_%d or later", target, major, minor, known[0])
	default:
		target, c.size, c.binary = fmt.Sprint("compute_", known[at-1]), nvrtc.GetPTXSize, nvrtc.GetPTX
	}
	c.options = []string{"--gpu-architecture=" + target, "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"}
	c.identity = fmt.Sprintf("NVRTC %d.%d %s", major, minor, strings.Join(c.options, " "))
	return c, nil
}

// Compile implements [gpu.Driver].
func (c *Compiler) Compile(source string) (binary []byte, err error) {
	var p nv.Program
	if err := c.nvrtc.CreateProgram(&p, source, "tapir.cu", 0, nil, nil); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.nvrtc.DestroyProgram(&p)) }()
	var options []*byte
	for _, option := range c.options {
		options = append(options, &append([]byte(option), 0)[0])
	}
	if err := c.nvrtc.CompileProgram(p, int32(len(options)), &options[0]); err != nil {
		log, _ := product(p, c.nvrtc.GetProgramLogSize, c.nvrtc.GetProgramLog)
		return nil, fmt.Errorf("%w\n%s", err, strings.TrimRight(string(log), "\x00"))
	}
	return product(p, c.size, c.binary)
}

// product fetches something that compiling has made.
func product(p nv.Program, size func(nv.Program, *nv.Size) error, get func(nv.Program, *byte) error) ([]byte, error) {
	var n nv.Size
	if err := size(p, &n); err != nil {
		return nil, err
	}
	data := make([]byte, max(n, 1))
	return data, get(p, &data[0])
}
