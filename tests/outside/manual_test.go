package outside

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Go block is either quoted from a Go file, or compiled here, with the names in testdata/given.go.
func TestGoBlocksCompile(t *testing.T) {
	sources, c := squeezed(read(t, files(t, ".go")...)), newChecker(t)
	for _, name := range files(t, ".md") {
		var fragments []string
		for _, block := range blocks(read(t, name), "go(?:lang)?") {
			if isProgram(block) {
				assert.NoError(t, c.check(block), name)
			} else if fragments = append(fragments, block); !strings.Contains(sources, squeezed(block)) {
				assert.NoError(t, c.checkFragments(fragments), "%s: mend the block, or name what it assumes in testdata/given.go:\n%s", name, block)
			} else if c.checkFragments(fragments) != nil {
				fragments = fragments[:len(fragments)-1] // it needs its own file, so later blocks cannot build on it
			}
		}
	}
	assert.ErrorContains(t, c.checkFragments([]string{"y := ops.Missing(x)"}), "ops.Missing")
	assert.ErrorContains(t, c.checkFragments([]string{"y := ops.MatMul(x)"}), "not enough arguments")
}

func TestPyTorchTwinsAreThoseThatRun(t *testing.T) {
	script, twins := squeezed(read(t, "compat/testdata/from_pytorch.py")), blocks(read(t, "docs/from-pytorch.md"), "python")
	require.NotEmpty(t, twins)
	for _, twin := range twins {
		assert.Contains(t, script, squeezed(twin))
	}
}

func TestLinksLeadToFiles(t *testing.T) {
	code := regexp.MustCompile("(?s)```.*?```|`.*?`")
	for _, name := range files(t, ".md") {
		for _, target := range captures(`\]\(([\w./-]+)[#)]`, code.ReplaceAllString(read(t, name), "")) {
			_, err := os.Stat(filepath.Join(root, path.Dir(name), target))
			assert.NoError(t, err, name)
		}
	}
}

func TestPublicPackagesHaveExamples(t *testing.T) {
	for _, folder := range publicPackages(t) {
		tests, err := fs.Glob(os.DirFS(root), path.Join(folder, "*_test.go"))
		require.NoError(t, err)
		assert.True(t, strings.Contains(read(t, tests...), "\nfunc Example"), "%s has no example", folder)
	}
}

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

func isProgram(block string) bool { return regexp.MustCompile(`(?m)^package `).MatchString(block) }

// A checker does the compiler's checks, but allows unused variables and imports.
type checker struct {
	positions *token.FileSet
	importer  types.Importer
	given     string
}

func newChecker(t *testing.T) checker {
	const given = "tests/outside/testdata/given.go"
	c := checker{positions: token.NewFileSet(), given: read(t, given)}
	list := append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}}={{.Export}}"}, publicPackages(t)...)
	list = append(list, captures(`(?m)^\t"(.+)"$`, c.given)...)
	exports := map[string]string{}
	for line := range strings.Lines(checkout.run(t, "go", list...)) {
		importPath, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[importPath] = file
	}
	c.importer = importer.ForCompiler(c.positions, "gc", func(importPath string) (io.ReadCloser, error) { return os.Open(exports[importPath]) })
	return c
}

var declaration = regexp.MustCompile(`(?ms)^(?:func |type )(?:[^\n]*\{\n.*?^\}|[^\n]*)$`)

// checkFragments checks a page's blocks in nested scopes, so that each sees the names in those before it.
func (c checker) checkFragments(fragments []string) error {
	body := strings.Join(fragments, "{\n") + strings.Repeat("}", len(fragments)-1)
	declarations := strings.Join(declaration.FindAllString(body, -1), "\n")
	return c.check(fmt.Sprintf("%s\n%s\nfunc _() error {\n%s\nreturn nil\n}", c.given, declarations, declaration.ReplaceAllString(body, "")))
}

func (c checker) check(source string) error {
	file, err := parser.ParseFile(c.positions, "", source, 0)
	if err != nil {
		return err
	}
	var mistakes []error
	unused := regexp.MustCompile(`(declared|imported.*) and not used`)
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if !unused.MatchString(err.Error()) {
			mistakes = append(mistakes, err)
		}
	}}
	_, _ = config.Check("manual", c.positions, []*ast.File{file}, nil) // its error is among the mistakes
	return errors.Join(mistakes...)
}
