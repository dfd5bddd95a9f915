package outside

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	modulePath = "github.com/tapir/tapir"
	root       = "../.."
)

// A shell is a folder to run programs in, and additions to their environment.
type shell struct {
	folder string
	env    []string
}

var checkout = shell{folder: root}

// run returns the standard output of a program, which must succeed.
func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on the path", program)
	}
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = s.folder, &complaints
	cmd.Env = append(cmd.Environ(), s.env...)
	output, err := cmd.Output()
	require.NoError(t, err, "%s %v:\n%s%s", program, args, output, &complaints)
	return string(output)
}

// files returns the paths, from the root and with slashes, of the checkout's files that end in an extension.
func files(t *testing.T, extension string) (paths []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == ".git" && entry.IsDir() || entry.Name() == "out" {
			return fs.SkipDir
		}
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return nil
	}))
	require.NotEmpty(t, paths)
	return paths
}

// read returns the text of some of the checkout's files, joined.
func read(t *testing.T, paths ...string) string {
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		all.Write(text)
	}
	return all.String()
}

// captures returns the first group of each match.
func captures(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// blocks returns a page's fenced code in one language.
func blocks(page, language string) []string {
	return captures("(?ms)^ *```"+language+"\n(.*?)^ *```", page)
}

// publicPackages returns the folders of the packages that another module can import.
func publicPackages(t *testing.T) (folders []string) {
	for _, path := range strings.Fields(checkout.run(t, "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")) {
		folder := "." + strings.TrimPrefix(path, modulePath)
		if !strings.Contains(folder, "/internal") && !strings.HasPrefix(folder, "./tests") {
			folders = append(folders, folder)
		}
	}
	return folders
}
