package opbench

import (
	"bufio"
	_ "embed" // for the script
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
	"unsafe"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

//go:embed torch_ops.py
var script string

// Torch is a Python process that times PyTorch.
type Torch struct {
	cmd       *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

// idleAfter is how long PyTorch's threads spin once they have no work.
const idleAfter = 2 * time.Millisecond

// StartTorch starts the Python at this path.
func StartTorch(python string) (*Torch, error) {
	t := &Torch{cmd: exec.Command(python, "-c", script)}
	t.cmd.Env, t.cmd.Stderr = append(t.cmd.Environ(), fmt.Sprint("KMP_BLOCKTIME=", idleAfter.Milliseconds())), os.Stderr
	var err error
	if t.questions, err = t.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := t.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	t.answers = json.NewDecoder(bufio.NewReader(answers))
	return t, t.cmd.Start()
}

// Close ends the process.
func (t *Torch) Close() error { return errors.Join(t.questions.Close(), t.cmd.Wait()) }

// torchTimes are in seconds. Stored is Forward with any view among the results copied, as a pass copies it.
type torchTimes struct {
	Forward, Stored, Backward   float64
	ForwardFLOPs, BackwardFLOPs float64
}

func (t torchTimes) of(mode Mode) (seconds, flops float64) {
	switch mode {
	case ForwardEager:
		return t.Forward, t.ForwardFLOPs
	case ForwardPlanned:
		return t.Stored, t.ForwardFLOPs
	}
	return t.Backward, t.BackwardFLOPs
}

// time sends a line of JSON, and then the elements of each input as float64.
func (t *Torch) time(s subject, budget time.Duration) (times torchTimes, err error) {
	type input struct {
		DType string
		Shape []int
	}
	question := struct {
		Torch   string
		Inputs  []input
		Places  []int
		Seconds float64
		Windows int
	}{s.Torch, []input{}, []int{}, budget.Seconds(), windows}
	for _, x := range s.xs {
		question.Inputs = append(question.Inputs, input{x.DType().String(), x.Shape()})
	}
	if len(s.weights) > 0 {
		question.Places = s.places
	}
	err = json.NewEncoder(t.questions).Encode(question)
	for _, x := range s.xs {
		values := graph.Values[float64](ops.Cast(x, graph.Float64))
		_, failure := t.questions.Write(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), binary.Size(values)))
		err = errors.Join(err, failure)
	}
	if err = errors.Join(err, t.answers.Decode(&times)); err != nil {
		return times, fmt.Errorf("asking PyTorch: %w", err)
	}
	time.Sleep(2 * idleAfter)
	return times, nil
}
