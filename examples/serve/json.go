package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tapir/tapir/formats/onnx"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An array is a tensor in JSON. Requests and replies are objects that have one under each name.
type array struct {
	Shape []int           `json:"shape"`
	Data  json.RawMessage `json:"data"` // the elements, in row-major order
}

type description struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"` // with -1 for an axis of any size
}

func describe(values []onnx.Value) (all []description) {
	for _, v := range values {
		all = append(all, description{v.Name, v.DType.String(), v.Shape})
	}
	return all
}

func decode(body []byte, inputs []onnx.Value) ([]graph.Tensor, error) {
	var arrays map[string]array
	if err := json.Unmarshal(body, &arrays); err != nil {
		return nil, err
	}
	tensors := make([]graph.Tensor, len(inputs))
	for i, input := range inputs {
		a, ok := arrays[input.Name]
		if !ok || len(arrays) != len(inputs) {
			return nil, fmt.Errorf("the inputs must be %v", inputs)
		}
		var err error
		if tensors[i], err = a.tensor(input.DType); err != nil {
			return nil, fmt.Errorf("input %q: %w", input.Name, err)
		}
	}
	return tensors, nil
}

func (a array) tensor(d graph.DType) (graph.Tensor, error) {
	// An empty axis would let the others be huge, in a request of a few bytes.
	if slices.ContainsFunc(a.Shape, func(size int) bool { return size < 1 }) {
		return graph.Tensor{}, fmt.Errorf("the sizes in the shape %v must be positive", a.Shape)
	}
	switch {
	case d == graph.Bool:
		return tensorOf[bool](a, d)
	case d.IsFloat():
		return tensorOf[float64](a, d)
	}
	return tensorOf[int64](a, d)
}

func tensorOf[T bool | int64 | float64](a array, d graph.DType) (x graph.Tensor, err error) {
	var elements []T
	if err := json.Unmarshal(a.Data, &elements); err != nil {
		return x, fmt.Errorf("the data must be a flat list of %v: %w", d, err)
	}
	if bytes.Contains(a.Data, []byte("null")) { // which Unmarshal takes for zero
		return x, errors.New("an element is null, as JavaScript writes NaN and Inf")
	}
	var fits bool
	err = graph.Try(func() {
		given := ops.Reshape(graph.Wrap(elements), a.Shape...)
		if x = ops.Cast(given, d); d.IsFloat() {
			fits = allTrue(ops.IsFinite(x))
		} else {
			fits = allTrue(ops.Equal(ops.Cast(x, given.DType()), given))
		}
	})
	if err == nil && !fits {
		err = fmt.Errorf("an element is out of range for %v", d)
	}
	return x, err
}

func allTrue(x graph.Tensor) bool { return ops.All(x).Item() != 0 }

func encode(tensors []graph.Tensor, outputs []onnx.Value) (map[string]array, error) {
	arrays := map[string]array{}
	for i, x := range tensors {
		data, err := json.Marshal(elementsOf(x))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("output %q does not fit in JSON", outputs[i].Name), err)
		}
		arrays[outputs[i].Name] = array{x.Shape(), data}
	}
	return arrays, nil
}

func elementsOf(x graph.Tensor) any {
	switch d := x.DType(); {
	case d == graph.Bool:
		return graph.Values[bool](x)
	case d == graph.Float64:
		return graph.Values[float64](x)
	case d.IsFloat():
		return graph.Values[float32](ops.Cast(x, graph.Float32))
	}
	return graph.Values[int64](ops.Cast(x, graph.Int64))
}
