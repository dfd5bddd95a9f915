package outside

import (
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The commands are those in shell blocks and in inline code.
func TestCommandsAndFlagsExist(t *testing.T) {
	programs := t.TempDir()
	checkout.run(t, "go", "build", "-ldflags=-s -w", "-o", programs, "./examples/...", "./cmd/...", "./bench/...")
	goFlags := captures(`(?m)^\t-(\w+)`, checkout.run(t, "go", "help", "testflag")+checkout.run(t, "go", "help", "build"))
	sources := map[string]string{} // by folder
	for _, name := range files(t, ".go") {
		sources[path.Dir(name)] += read(t, name)
	}
	for _, name := range files(t, ".md") {
		page := strings.ReplaceAll(read(t, name), "\\\n", "")
		code := strings.Join(slices.Concat(blocks(page, "sh"), captures("`([^`\n]+)`", page)), "\n")
		t.Run(name, func(t *testing.T) {
			for _, script := range captures(`(?m)(?:^| )((?:\.ci|backends|bench|examples)/[\w/]+\.(?:sh|py))\b`, code) {
				assert.FileExists(t, filepath.Join(root, script))
			}
			for _, line := range captures(`go run \./(?:\w+/)*(\w[^#&|\n]*)`, code) {
				checkProgram(t, programs, strings.Fields(line))
			}
			for _, line := range captures(`(?m)^\s*(?:\./)?((?:tapir|bench|mnist|segmentation) [^#&|\n]*)`, code) {
				checkProgram(t, programs, strings.Fields(line))
			}
			for _, folder := range captures(`go (?:run|build|install|test) [^#&\n]*?(\./[\w/]*)`, code) {
				assert.DirExists(t, filepath.Join(root, folder))
			}
			for _, line := range captures(`go test ([^#&|\n]*)`, code) {
				source := sources[path.Join(captures(`(\./[\w/]*)`, line)...)]
				for _, flag := range captures(`(?:^| )-([a-z]+)\b`, line) {
					known := flag == "rapid" || slices.Contains(goFlags, flag) || strings.Contains(source, `("`+flag+`", `)
					assert.True(t, known, "go test %s: there is no flag -%s", line, flag)
				}
				for _, pattern := range captures(`-(?:run|bench) '?(\w+)`, line) {
					found := captures(`func (\w*`+pattern+`)`, source)
					assert.True(t, pattern == "NONE" || len(found) > 0, "go test %s: nothing matches %s", line, pattern)
				}
			}
		})
	}
}

// checkProgram looks for a command line's flags in the help of its program, or of its subcommand.
func checkProgram(t *testing.T, programs string, words []string) {
	var subcommand []string
	if len(words) > 1 && (words[0] == "tapir" || words[0] == "bench") && words[1] != "COMMAND" {
		subcommand = words[1:2]
	}
	flags := captures(` \[?(-[a-z][\w-]*)`, strings.Join(words, " "))
	if subcommand == nil && flags == nil {
		return // a program that has no flags would take -h as no reason to stop
	}
	help, err := exec.Command(filepath.Join(programs, words[0]), slices.Concat(subcommand, []string{"-h"})...).CombinedOutput()
	assert.NoError(t, err, "%v: %s", words, help)
	for _, flag := range flags {
		assert.Regexp(t, `(?m)^  `+flag+`\s`, string(help), words)
	}
}

func TestSettingsExist(t *testing.T) {
	code := read(t, slices.Concat(files(t, ".go"), files(t, ".sh"), []string{".ci/run"})...)
	for _, setting := range captures(`(TAPIR_\w+)`, read(t, files(t, ".md")...)) {
		assert.True(t, strings.Contains(code, setting), "nothing reads %s", setting)
	}
}
