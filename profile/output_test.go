package profile_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"image/color"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
	"github.com/tapir/tapir/profile"
)

// awkward is a name that each format has to escape.
const awkward = `<b>"a", \n &amp; é</b>`

// sample returns a profile of three steps.
func sample(t *testing.T) *profile.Profile {
	model := newMLP()
	step := trainer(t, model, ones(64, 16))
	step()
	p := take(t, map[string]layers.Layer{awkward: model}, func() { step(); step(); step() })
	p.Limits["cpu"] = backends.Limits{FLOPS: 1e11, Bandwidth: 1e10}
	require.Len(t, p.Plans, 1)
	return p
}

func written(t *testing.T, write func(io.Writer) error) []byte {
	var out bytes.Buffer
	require.NoError(t, write(&out))
	return out.Bytes()
}

// execute runs a program that is installed, and returns its output.
func execute(t *testing.T, input []byte, name string, args ...string) string {
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not installed", name)
	}
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), name, args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	out, err := command.Output()
	require.NoError(t, err, complaints.String())
	return string(out)
}

func TestTablesGiveRatesAndSharesOfTheLimits(t *testing.T) {
	p := onTape(t, ones(1000), func(x graph.Tensor) graph.Tensor { return ops.Exp(x) })
	plan := p.Plans[0]
	plan.Time, plan.Ops[0].Time, plan.Kernels[0].Time, plan.Kernels[0].Best = time.Microsecond, time.Microsecond, time.Microsecond, 900
	p.Limits["cpu"] = backends.Limits{FLOPS: 1e10, Bandwidth: 2e10}
	text := strings.Join(strings.Fields(string(written(t, func(w io.Writer) error { return p.WriteTables(w) }))), " ")
	assert.Regexp(t, `0 loop \[1000\] .*1.00 0.900 100.0% 1.00 10.0% 8.00 40.0% forward Exp`, text)
	assert.Contains(t, text, "Exp 1 0.001 100.0% 0.001 - - 0.001 0.008 40.0%")
	assert.Contains(t, text, "(outside) 1 0.001")
	assert.Contains(t, text, "Exp result 0.004 50.0%")
}

func TestCSV(t *testing.T) {
	p := sample(t)
	rows, err := csv.NewReader(bytes.NewReader(written(t, p.WriteCSV))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+len(p.Plans[0].Ops)+len(p.Plans[0].Kernels))
	cell := func(row int, column string) string { return rows[1+row][slices.Index(rows[0], column)] }
	assert.Equal(t, "model."+awkward+".0", cell(0, "layer"))
	assert.Equal(t, []string{"Linear", "3", fmt.Sprint(2*64*16*32 + 64*32)}, []string{cell(0, "name"), cell(0, "calls"), cell(0, "flops")})
	assert.Equal(t, cell(0, "id"), cell(named(p, "LinearBackward")[2].Index, "links"))

	for name, quoted := range map[string]bool{
		"=1+1": true, "+1": true, "-1": true, "@A1": true, "\t=1": true, " =1": true, "1.10": true, "1e5": true, "'a": true,
		"true": true, "Dec1": true, "mar-3": true, "Decay": false, "Conv2D": false, "élan": false,
	} {
		p.Plans[0].Ops[0].Name = name
		rows, err = csv.NewReader(bytes.NewReader(written(t, p.WriteCSV))).ReadAll()
		require.NoError(t, err)
		if quoted {
			name = "'" + name
		}
		assert.Equal(t, name, cell(0, "name"))
	}
}

func TestTraceHasEveryKernelAndNoOverlapOnAThread(t *testing.T) {
	p := sample(t)
	p.Runs[1].Start = p.Runs[0].Start // as if on another goroutine
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			Ts, Dur  float64
			Pid, Tid int
		}
	}
	require.NoError(t, json.Unmarshal(written(t, p.WriteTrace), &trace))
	free, count := map[[2]int]float64{}, 0
	var processes []string
	for _, e := range trace.TraceEvents {
		if e.Ph == "M" {
			processes = append(processes, e.Name)
			continue
		}
		thread := [2]int{e.Pid, e.Tid}
		assert.GreaterOrEqual(t, e.Ts+1e-6, free[thread])
		free[thread], count = e.Ts+e.Dur, count+1
	}
	assert.Equal(t, 3*(1+len(p.Plans[0].Kernels)), count)
	assert.Equal(t, []string{"process_name", "process_name"}, processes)
}

func TestPprofStacksAreTheModel(t *testing.T) {
	p := sample(t)
	data := written(t, p.WritePprof)
	parsed, err := pprof.ParseData(data)
	require.NoError(t, err)
	var stack []string
	for _, l := range parsed.Sample[0].Location {
		stack = append(stack, l.Line[0].Function.Name)
	}
	first := p.Plans[0].Ops[0]
	assert.Equal(t, []string{"Linear", "model." + awkward + ".0", "model." + awkward, "model", "forward"}, stack)
	assert.Equal(t, []int64{3, 3 * first.FLOPs, 3 * first.Bytes, int64(first.Time)}, parsed.Sample[0].Value)

	path := filepath.Join(t.TempDir(), "profile.pb.gz")
	require.NoError(t, os.WriteFile(path, data, 0o666))
	if testing.Short() || runtime.GOOS == "js" {
		return
	}
	top := execute(t, nil, "go", "tool", "pprof", "-top", "-sample_index=flops", path)
	assert.Regexp(t, `(?m)^ *\d+ .*% +LinearBackward$`, top)
	assert.Regexp(t, `(?m)% +backward$`, top)
}

func TestGraphvizReadsAPlan(t *testing.T) {
	plan := sample(t).Plans[0]
	svg := execute(t, written(t, plan.WriteDOT), "dot", "-Tsvg")
	assert.Equal(t, len(plan.Kernels), strings.Count(svg, `class="node"`))
	assert.GreaterOrEqual(t, strings.Count(svg, `class="edge"`), len(plan.Kernels)-1)
	assert.Contains(t, html.UnescapeString(svg), "model."+awkward+".0")
}

func TestGraphvizReadsATape(t *testing.T) {
	var source []byte
	run(t, func(tape *graph.Tape) graph.Tensor {
		x := tape.Watch(ones(3))
		y := ops.Mul(ops.Exp(x), x)
		source = written(t, func(w io.Writer) error { return profile.WriteTapeDOT(w, tape) })
		return y
	})
	var edges []string
	for line := range strings.Lines(execute(t, source, "dot", "-Tplain")) {
		if words := strings.Fields(line); words[0] == "edge" {
			edges = append(edges, words[1]+" "+words[2])
		}
	}
	assert.ElementsMatch(t, []string{"input0 op0", "input0 op1", "op0 op1"}, edges)
}

func TestChromiumDrawsTheReport(t *testing.T) {
	p, dir := sample(t), t.TempDir()
	report, picture := filepath.Join(dir, "report.html"), filepath.Join(dir, "report.png")
	require.NoError(t, os.WriteFile(report, written(t, p.WriteHTML), 0o666))
	args := []string{"--headless", "--disable-gpu", "--disable-background-networking",
		"--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(dir, "browser"),
		"--window-size=1300,1100", "--screenshot=" + picture, "--dump-dom", "file://" + report}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // as root it does not start with one
	}
	page := execute(t, nil, "chromium", args...)

	kernels := p.Plans[0].Kernels
	computing := slices.DeleteFunc(slices.Clone(kernels), func(k *profile.Kernel) bool { return k.FLOPs == 0 || k.Time == 0 })
	for element, count := range map[string]int{
		"<circle": len(computing), "<rect": len(kernels), "<polyline": 1, "<table": 4,
		"<b>": 0, "<script": 0, "src=": 0, "href=": 0, "NaN": 0, "ZgotmplZ": 0,
	} {
		assert.Equal(t, count, strings.Count(page, element), element)
	}
	assert.Contains(t, html.UnescapeString(page), "model."+awkward+".0")

	data, err := os.ReadFile(picture)
	require.NoError(t, err)
	screen, err := png.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	pixels := map[color.Color]int{}
	for y := range screen.Bounds().Dy() {
		for x := range screen.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(screen.At(x, y))]++
		}
	}
	const legend = 2 * 12 * 12
	assert.Greater(t, pixels[color.RGBA{0x00, 0x72, 0xb2, 0xff}]+pixels[color.RGBA{0xd5, 0x5e, 0x00, 0xff}], 2*legend, "the timeline's bars")
}
