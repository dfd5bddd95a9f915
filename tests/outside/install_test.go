package outside

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

var release = module.Version{Path: modulePath, Version: "v0.1.0"}

func TestTheReadmesProgramRunsAfterGoGet(t *testing.T) {
	if os.Getenv("TAPIR_EXHAUSTIVE") == "" {
		t.Skip("opt-in: it fetches and builds every dependency afresh; set TAPIR_EXHAUSTIVE=1")
	}
	repository := tagged(t)
	downloaded := filepath.Join(strings.TrimSpace(checkout.run(t, "go", "env", "GOMODCACHE")), "cache", "download")
	others := fileURL(downloaded) + "," + strings.TrimSpace(checkout.run(t, "go", "env", "GOPROXY"))

	fromZip := install(t, "GONOPROXY=none", "GOPROXY="+fileURL(proxyOf(t, repository))+","+others)
	fromGit := install(t, "GONOPROXY="+modulePath, "GOPROXY="+others, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url."+fileURL(repository)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath)
	assert.Equal(t, fromZip, fromGit, "both ways must give the same module")
}

// tagged returns a new repository whose one commit, the release, has the checkout's files as they are now.
func tagged(t *testing.T) string {
	repository := shell{folder: t.TempDir()}
	for name := range strings.Lines(checkout.run(t, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		name = strings.TrimSpace(name)
		write(t, filepath.Join(repository.folder, name), read(t, name))
	}
	repository.run(t, "git", "init")
	repository.run(t, "git", "add", "--force", ".")
	repository.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Release")
	repository.run(t, "git", "tag", release.Version)
	return repository.folder
}

// proxyOf returns a folder that serves the release as a module proxy does.
func proxyOf(t *testing.T, repository string) string {
	var archive strings.Builder
	require.NoError(t, zip.CreateFromVCS(&archive, release, repository, release.Version, ""))
	t.Logf("the zip has %d bytes", archive.Len())
	assert.Less(t, archive.Len(), 5<<20, "every user downloads this")

	proxy := t.TempDir()
	for name, content := range map[string]string{
		"list":                    release.Version,
		release.Version + ".info": `{"Version": "` + release.Version + `"}`,
		release.Version + ".mod":  read(t, "go.mod"),
		release.Version + ".zip":  archive.String(),
	} {
		write(t, filepath.Join(proxy, modulePath, "@v", name), content)
	}
	return proxy
}

// install follows the README in a new module, with an empty module cache, and returns that module's go.sum.
func install(t *testing.T, env ...string) string {
	// With -trimpath, the second install reuses what the first compiled.
	user := shell{t.TempDir(), append(env, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "GOSUMDB=off", "GOWORK=off", "CGO_ENABLED=0")}
	user.run(t, "go", "mod", "init", "example.com/first")
	user.run(t, "go", "get", modulePath)
	write(t, filepath.Join(user.folder, "main.go"), readmeProgram(t))
	assert.Equal(t, captures(`// Output: (.*\n)`, read(t, "example_test.go")), []string{user.run(t, "go", "run", ".")})

	required := user.run(t, "go", "mod", "edit", "-print")
	t.Log(required)
	assert.NotRegexp(t, `replace|gonum.org/v1/plot|gorgonia.org/cu|purego|progressbar|pprof|testify|rapid|x/mod`, required)
	sums, err := os.ReadFile(filepath.Join(user.folder, "go.sum"))
	require.NoError(t, err)
	return string(sums)
}

// readmeProgram returns the README's program, or if that is only the body of one, the example that it quotes.
func readmeProgram(t *testing.T) string {
	block := blocks(read(t, "README.md"), "go")[0]
	if isProgram(block) {
		return block
	}
	example := read(t, "example_test.go")
	require.Contains(t, squeezed(example), squeezed(block))
	return strings.NewReplacer("package tapir_test", "package main", "func Example()", "func main()").Replace(example)
}

func write(t *testing.T, path, content string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
