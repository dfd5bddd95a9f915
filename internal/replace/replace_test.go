package replace_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/internal/replace"
)

func TestAFailedRenameBringsTheOldFilesBack(t *testing.T) {
	folder := t.TempDir()
	paths := []string{filepath.Join(folder, "first"), filepath.Join(folder, "second"), filepath.Join(folder, "index")}
	save := func(text string, meddle func(i int, draft *os.File)) error {
		return replace.Files(paths, func(i int, w io.Writer) error {
			meddle(i, w.(*os.File))
			_, err := io.WriteString(w, text)
			return err
		})
	}
	expect := func(want string) {
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		assert.Len(t, entries, len(paths))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, want, string(text))
		}
	}
	require.NoError(t, save("old", func(int, *os.File) {}))
	var drafts []string
	assert.Error(t, save("new", func(i int, draft *os.File) {
		if drafts = append(drafts, draft.Name()); i == 2 {
			require.NoError(t, os.Remove(drafts[1]))
		}
	}))
	expect("old")
	require.NoError(t, save("new", func(int, *os.File) {}))
	expect("new")
}
