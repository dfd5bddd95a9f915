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

func TestDocsListEveryOp(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var exported, inner []string
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			exported = append(exported, matches(`(?m)^func ([A-Z]\w*)`, read(t, file))...)
		}
	}
	for _, op := range optest.Ops() {
		if name := op.Def().Name; !slices.Contains(exported, name) && !strings.HasSuffix(name, "Grad") {
			inner = append(inner, name)
		}
	}
	public, rest, _ := strings.Cut(read(t, "../docs/ops.md"), "## Inner ops")
	assert.ElementsMatch(t, exported, tabulated(public), "A is the exported functions, and B those in docs/ops.md")
	assert.ElementsMatch(t, inner, tabulated(rest), "A is the other registered ops, and B those in docs/ops.md")
}
