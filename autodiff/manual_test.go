package autodiff_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualQuotesTheExamples(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(read("../docs/derivatives.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		require.Contains(t, read("example_test.go"), block[1])
	}
}
