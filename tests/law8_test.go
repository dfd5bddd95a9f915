package tests

import (
	"go/build/constraint"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dependencies returns each package that a CPU-only program is built from, and its cgo files.
func dependencies(t *testing.T, cgo string) string {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the go command is not on the path")
	}
	cmd := exec.Command("go", "list", "-deps", "-f", "{{.ImportPath}} {{.CgoFiles}}", "../layers", "../optim", "../data")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED="+cgo), os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err)
	return string(output)
}

func TestLaw8NothingLinksToC(t *testing.T) {
	without := dependencies(t, "0")
	assert.Contains(t, without, "tapir/backends/cpu ")
	assert.NotContains(t, without, "purego")
	assert.Equal(t, without, dependencies(t, "1"), "a C compiler must make no difference")
}

func TestLaw8NoRuntimeInternalsOrExperiments(t *testing.T) {
	require.NoError(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		source, err := os.ReadFile(path)
		for line := range strings.Lines(string(source)) {
			line = strings.TrimSpace(line)
			special := constraint.IsGoBuild(line) && (strings.Contains(line, "goexperiment") || strings.Contains(line, "cgo"))
			assert.False(t, special || strings.HasPrefix(line, "//go:linkname") || line == `import "C"`, "%s: %s", path, line)
		}
		return err
	}))
}
