package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tapir/tapir/graph"
)

// Decode returns the tensors in a file's bytes, as copies. It refuses a file that is cut short,
// or whose tensors overlap or leave bytes over.
func Decode(data []byte) (File, error) {
	f, err := decode(data)
	if err != nil {
		return File{}, fmt.Errorf("safetensors: %w", err)
	}
	return f, nil
}

func decode(data []byte) (f File, err error) {
	if len(data) <= lengthSize {
		return f, fmt.Errorf("the file is truncated: it has only %d bytes", len(data))
	}
	size, data := binary.LittleEndian.Uint64(data), data[lengthSize:]
	if size > maxHeaderSize || data[0] != '{' {
		return f, errors.New("the file is corrupt or of another format: it starts with no header")
	}
	if size > uint64(len(data)) {
		return f, fmt.Errorf("the file is truncated: it has %d of its header's %d bytes", len(data), size)
	}
	entries, err := decodeHeader(data[:size], &f.Metadata)
	if err != nil {
		return f, fmt.Errorf("the header is corrupt: %w", err)
	}
	data = data[size:]
	if err := checkOffsets(entries, len(data)); err != nil {
		return f, err
	}
	f.Tensors = make(map[string]graph.Tensor, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if f.Tensors[name], err = entries[name].tensor(data); err != nil {
			return f, fmt.Errorf("tensor %q: %w", name, err)
		}
	}
	return f, nil
}

// decodeHeader goes key by key, because json.Unmarshal would let a repeated name hide a tensor.
func decodeHeader(header []byte, metadata *map[string]string) (map[string]entry, error) {
	if !json.Valid(header) {
		return nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	if _, err := decoder.Token(); err != nil { // the opening brace
		return nil, err
	}
	entries := map[string]entry{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		name := fmt.Sprint(key)
		if _, repeated := entries[name]; repeated {
			return nil, fmt.Errorf("two tensors have the name %q", name)
		}
		if name == metadataKey {
			err = decoder.Decode(metadata)
		} else {
			entries[name], err = decodeEntry(decoder)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return entries, nil
}

func decodeEntry(decoder *json.Decoder) (e entry, err error) {
	if err = decoder.Decode(&e); err == nil && (e.Shape == nil || len(e.Offsets) != 2 || e.Offsets[0] > e.Offsets[1]) {
		err = errors.New("a tensor needs a shape and two offsets in rising order")
	}
	return e, err
}

// checkOffsets makes sure that the tensors lie end to end and fill size bytes.
func checkOffsets(entries map[string]entry, size int) error {
	end := 0
	for _, name := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(slices.Compare(entries[a].Offsets, entries[b].Offsets), cmp.Compare(a, b))
	}) {
		if start := entries[name].Offsets[0]; start != end {
			return fmt.Errorf("the header is corrupt: tensor %q starts at byte %d, not at %d", name, start, end)
		}
		end = entries[name].Offsets[1]
	}
	if end > size {
		return fmt.Errorf("the file is truncated: it has %d of its tensors' %d bytes", size, end)
	}
	if end < size {
		return fmt.Errorf("the file is corrupt: %d bytes follow the last tensor", size-end)
	}
	return nil
}

func (e entry) tensor(data []byte) (x graph.Tensor, err error) {
	for d, name := range dtypeNames {
		if name == e.DType {
			elements := reorder(data[e.Offsets[0]:e.Offsets[1]], d)
			err = graph.Try(func() { x = graph.FromBytes(graph.Type{DType: d, Shape: e.Shape}, elements) })
			return x, errors.Unwrap(err)
		}
	}
	return x, fmt.Errorf("the element type %q is not supported", e.DType)
}
