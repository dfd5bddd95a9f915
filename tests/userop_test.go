package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnotherModuleRegistersOps(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("the go command is not on the path")
	}
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/userop")))
	var output []byte
	for _, args := range [][]string{{"mod", "init", "example.com/userop"}, {"work", "init", ".", root}, {"run", "."}} {
		var problems strings.Builder
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Stderr = dir, &problems
		cmd.Env = append(cmd.Environ(), "GOWORK="+filepath.Join(dir, "go.work"), "GOFLAGS=", "GOPROXY=off")
		output, err = cmd.Output()
		require.NoError(t, err, "go %v: %s", args, &problems)
	}
	assert.Equal(t, "user.Composed [8 12 12 27 27 18]\nuser.InGo [8 12 12 27 27 18]\n", string(output))
}
