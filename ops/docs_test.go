package ops_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/internal/optest"
)

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// tabulated returns the names in the second column of a page's tables.
func tabulated(page string) []string {
	return matches("`([A-Z]\\w*)", strings.Join(matches(`(?m)^\|[^|]*\|([^|]*)\|`, page), " "))
}

// exportedBy returns the exported functions of the package in a directory.
func exportedBy(t *testing.T, dir string) (names []string) {
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			names = append(names, matches(`(?m)^func ([A-Z]\w*)`, read(t, file))...)
		}
	}
	return names
}

func TestDocsListEveryOp(t *testing.T) {
	exported := exportedBy(t, ".")
	var inner []string
	for _, op := range optest.Ops() {
		if name := op.Def().Name; !slices.Contains(exported, name) && !strings.HasSuffix(name, "Grad") {
			inner = append(inner, name)
		}
	}
	public, rest, _ := strings.Cut(read(t, "../docs/ops.md"), "## Inner ops")
	assert.ElementsMatch(t, exported, tabulated(public), "A is the exported functions, and B those in docs/ops.md")
	assert.ElementsMatch(t, inner, tabulated(rest), "A is the other registered ops, and B those in docs/ops.md")
}

func TestDocsListEveryFactorisation(t *testing.T) {
	listed := matches("`linalg\\.([A-Z]\\w*)", read(t, "../docs/ops.md"))
	assert.ElementsMatch(t, exportedBy(t, "linalg"), listed)
}
