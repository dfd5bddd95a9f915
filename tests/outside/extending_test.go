package outside

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The code of docs/extending.md runs in a module of its own, where no internal package can be imported.
func TestAnotherModuleExtendsTapir(t *testing.T) {
	tapir, err := filepath.Abs(root)
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/extending")))
	user := shell{folder, []string{"GOWORK=" + filepath.Join(folder, "go.work"), "GOFLAGS=", "GOPROXY=off"}}
	user.run(t, "go", "mod", "init", "example.com/extending")
	user.run(t, "go", "work", "init", ".", tapir)
	assert.Len(t, captures(`--- PASS: (Example\w*)`, user.run(t, "go", "test", "-v")), 5)
}
