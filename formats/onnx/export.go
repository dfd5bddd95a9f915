package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tapir/tapir/formats/onnx/internal/export"
	"github.com/tapir/tapir/formats/onnx/internal/pb"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/replace"
	"github.com/tapir/tapir/layers"
	"github.com/tapir/tapir/ops"
)

// An Option changes what is exported.
type Option func(*settings)

type settings struct {
	fixed           bool
	axes            []int
	inputs, outputs []string
}

// FixedShapes gives the inputs the shapes of their examples, with no dynamic batch axis.
func FixedShapes() Option { return func(s *settings) { s.fixed = true } }

// NoBatch stands, in [BatchAxes], for an input that has no batch axis.
const NoBatch = -1

// BatchAxes says which axis of each input is the batch. By default it is the first, if there is one.
func BatchAxes(axes ...int) Option { return func(s *settings) { s.axes = axes } }

// InputNames names the inputs. By default one is "input", and several are "input_0", "input_1" and so on.
func InputNames(names ...string) Option { return func(s *settings) { s.inputs = names } }

// OutputNames is like [InputNames], for the outputs.
func OutputNames(names ...string) Option { return func(s *settings) { s.outputs = names } }

// Save writes a layer's evaluating pass to a file, for inputs like example but with any batch size.
// If it fails, what was at the path stays as it was.
func Save(path string, layer layers.Layer, example graph.Tensor, options ...Option) error {
	return replace.File(path, func(w io.Writer) error { return Export(w, layer, example, options...) })
}

// Export is like [Save], but writes to w.
func Export(w io.Writer, layer layers.Layer, example graph.Tensor, options ...Option) error {
	forward := func(t *graph.Tape, in []graph.Tensor) []graph.Tensor { return []graph.Tensor{layer.Forward(t, in[0])} }
	if m, ok := layer.(*Model); ok { // whose Forward gives only the first output
		forward = func(t *graph.Tape, in []graph.Tensor) []graph.Tensor { return m.Apply(t, in...) }
	}
	return ExportFunc(w, layer, forward, []graph.Tensor{example}, options...)
}

// ExportFunc is like [Export], for a function of any number of inputs and outputs. The variables of
// model, which may be nil, keep the names that [layers.Vars] gives them. f is called several times,
// and may neither read elements nor assign.
func ExportFunc(
	w io.Writer, model any, f func(t *graph.Tape, inputs []graph.Tensor) []graph.Tensor, examples []graph.Tensor, options ...Option,
) (err error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	var g *pb.GraphProto
	if failure := graph.Try(func() { g, err = s.graph(variablesOf(model), f, examples) }); failure != nil || err != nil {
		return fmt.Errorf("onnx: %w", errors.Join(failure, err))
	}
	file := &pb.ModelProto{
		IrVersion: new(int64(export.IRVersion)), ProducerName: new("tapir"), Graph: g,
		OpsetImport: []*pb.OperatorSetIdProto{{Version: new(int64(export.Opset))}},
	}
	if size := proto.Size(file); int64(size) > maxFileSize {
		return fmt.Errorf("onnx: the model takes %d bytes, and the limit is 2 GiB", size)
	}
	data, err := proto.Marshal(file)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func variablesOf(model any) (variables []export.Variable) {
	var vars []*graph.Var
	for _, v := range layers.Vars(model) {
		vars, variables = append(vars, v.Var), append(variables, export.Variable{Name: cmp.Or(v.Path, "weight"), Var: v.Var})
	}
	for i, value := range graph.Snapshot(vars...) {
		variables[i].Value = value
	}
	return variables
}

func (s settings) graph(
	variables []export.Variable, f func(*graph.Tape, []graph.Tensor) []graph.Tensor, examples []graph.Tensor,
) (*pb.GraphProto, error) {
	batch, err := s.batch(examples)
	if err != nil {
		return nil, err
	}
	if s.inputs = namesOr(s.inputs, "input", len(examples)); len(s.inputs) != len(examples) {
		return nil, fmt.Errorf("there are %d names for %d inputs", len(s.inputs), len(examples))
	}
	var drafts []*export.Draft
	for i, size := range batch.Sizes {
		d, err := export.Record(f, s.resized(examples, size), s.inputs, variables)
		if err != nil && len(batch.Sizes) > 1 && (i > 0 || s.recordsAsGiven(f, examples)) {
			err = fmt.Errorf("the batch axis cannot be dynamic, so use FixedShapes: at batch size %d, %w", size, err)
		}
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, d)
	}
	if drafts[0].Outputs() == 0 {
		return nil, errors.New("the pass has no outputs")
	}
	return export.Merge(drafts, batch, namesOr(s.outputs, "output", drafts[0].Outputs()))
}

func (s settings) recordsAsGiven(f func(*graph.Tape, []graph.Tensor) []graph.Tensor, examples []graph.Tensor) bool {
	_, err := export.Record(f, examples, s.inputs, nil)
	return err == nil
}

// batch settles s.axes, and returns the sizes to record at. A size of 1 would broadcast, so it tells nothing.
func (s *settings) batch(examples []graph.Tensor) (export.Batch, error) {
	if s.axes == nil || s.fixed {
		s.axes = make([]int, len(examples))
		for i, x := range examples {
			if s.fixed || x.Rank() == 0 {
				s.axes[i] = NoBatch
			}
		}
	}
	if len(s.axes) != len(examples) {
		return export.Batch{}, fmt.Errorf("there are %d batch axes for %d inputs", len(s.axes), len(examples))
	}
	first := slices.IndexFunc(s.axes, func(axis int) bool { return axis != NoBatch })
	if first < 0 {
		return export.Batch{Sizes: []int{1}}, nil
	}
	size := examples[first].Dim(s.axes[first])
	for i, axis := range s.axes {
		if axis != NoBatch && (axis < 0 || size == 0 || examples[i].Dim(axis) != size) {
			return export.Batch{}, fmt.Errorf("axis %d of input %d is empty, or is not the batch: use BatchAxes", axis, i)
		}
	}
	sizes := []int{7, 10, 23, 1031} // the last shows a slice that only cuts large batches
	if size > 1 && !slices.Contains(sizes, size) {
		sizes = append(sizes, size)
	}
	return export.Batch{Sizes: sizes, Input: first, Axis: s.axes[first]}, nil
}

// resized returns the examples as batches of this size, which repeat one entry and so take no memory.
func (s settings) resized(examples []graph.Tensor, size int) []graph.Tensor {
	inputs := slices.Clone(examples)
	for i, axis := range s.axes {
		if axis != NoBatch {
			shape := inputs[i].Shape()
			shape[axis] = size
			inputs[i] = ops.Expand(ops.Slice(inputs[i], axis, 0, 1), shape...)
		}
	}
	return inputs
}

func namesOr(names []string, stem string, count int) []string {
	if names != nil {
		return names
	}
	if count == 1 {
		return []string{stem}
	}
	for i := range count {
		names = append(names, fmt.Sprintf("%s_%d", stem, i))
	}
	return names
}
