package tests

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheManualsQuoteTheExamples(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(text)), " ")
	}
	for page, pkg := range map[string]string{"README": "tests", "docs/derivatives": "autodiff", "docs/optimizers": "optim"} {
		blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(read("../"+page+".md"), -1)
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			require.Contains(t, read("../"+pkg+"/example_test.go"), block[1])
		}
	}
}
