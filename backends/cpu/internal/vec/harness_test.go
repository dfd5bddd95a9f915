package vec

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may override it
		panic(err)
	}
	os.Exit(m.Run())
}

// A machine is an instruction set and a lane size.
type machine struct {
	isa       ISA
	laneBytes int
}

func (m machine) builder() *Builder { return NewBuilder(m.isa, m.laneBytes) }

func (m machine) lanes() int { return m.isa.VectorBytes() / m.laneBytes }

var runnable, x86ISAs = Usable()[1:], []ISA{AVX2, AVX512}

func forEachMachine(t *testing.T, sets []ISA, test func(t *testing.T, m machine)) {
	if len(sets) == 0 {
		t.Skip("generated code cannot run here")
	}
	for _, isa := range sets {
		for _, laneBytes := range []int{4, 8} {
			t.Run(fmt.Sprint(isa, "/", laneBytes), func(t *testing.T) { test(t, machine{isa, laneBytes}) })
		}
	}
}

// forEachType runs the test for the lane size on every instruction set that can run.
func forEachType(t *testing.T, narrow, wide func(t *testing.T, m machine)) {
	forEachMachine(t, runnable, func(t *testing.T, m machine) {
		if m.laneBytes == 4 {
			narrow(t, m)
		} else {
			wide(t, m)
		}
	})
}

// address is for slices from package guard, which never move.
func address[T any](s []T) uintptr { return uintptr(unsafe.Pointer(&s[0])) }

func load(t require.TestingT, b *Builder) func(args ...uintptr) {
	code, err := b.Finish()
	require.NoError(t, err)
	kernel, err := jit.Load(code)
	require.NoError(t, err)
	return func(args ...uintptr) {
		var f jit.Frame
		copy(f.Args[:], args)
		kernel.Call(&f)
	}
}

var listingLine = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t(.*?)(# .*|//.*)?$`)

// disassemble returns the instructions up to the first ret, and their offsets in hexadecimal.
func disassemble(t *testing.T, isa ISA, code []byte) (instructions, offsets []string) {
	t.Helper()
	objdump, architecture, options := "objdump", "i386:x86-64", "intel"
	if isa == NEON {
		objdump, architecture, options = "aarch64-linux-gnu-objdump", "aarch64", "aliases"
	}
	if help, err := exec.Command(objdump, "--help").Output(); err != nil || !strings.Contains(string(help), architecture) {
		t.Skipf("needs GNU %s for %s: %v", objdump, architecture, err)
	}
	path := filepath.Join(t.TempDir(), "code")
	require.NoError(t, os.WriteFile(path, code, 0o600))
	listing, err := exec.Command(objdump, "-D", "-bbinary", "-m"+architecture, "-M"+options, "--no-show-raw-insn", path).Output()
	require.NoError(t, err)
	for _, match := range listingLine.FindAllStringSubmatch(string(listing), -1) {
		text := strings.Join(strings.Fields(strings.TrimPrefix(match[2], "{evex}")), " ")
		if text == "ret" {
			break
		}
		instructions, offsets = append(instructions, text), append(offsets, match[1])
	}
	return instructions, offsets
}

var update = flag.Bool("update", false, "rewrite the listings in testdata")

// checkListing compares instructions with the machine's listing in testdata.
func checkListing(t *testing.T, m machine, got []string) {
	path := fmt.Sprintf("testdata/%v-%d.txt", m.isa, m.laneBytes)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(got, "\n")+"\n"), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, strings.FieldsFunc(string(want), func(r rune) bool { return r == '\n' || r == '\r' }), got)
}
