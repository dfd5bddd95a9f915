package data

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// LoadIDX reads the file called name, or else name + ".gz", as [ReadIDX] does.
// For a folder on disk, files is os.DirFS(folder).
func LoadIDX(files fs.FS, name string) (graph.Tensor, error) {
	x, err := readFile(files, name, ReadIDX)
	if errors.Is(err, fs.ErrNotExist) {
		if x, zipErr := readFile(files, name+".gz", ReadIDX); !errors.Is(zipErr, fs.ErrNotExist) {
			return x, zipErr
		}
	}
	return x, err
}

// ReadIDX reads an array in the idx format, gzipped or not. The tensor has the array's shape and
// element type: uint8, int8, int16, int32, float32 or float64.
func ReadIDX(r io.Reader) (graph.Tensor, error) {
	x, err := readIDX(r)
	if err != nil {
		return graph.Tensor{}, fmt.Errorf("idx: %w", err)
	}
	return x, nil
}

func readIDX(r io.Reader) (x graph.Tensor, err error) {
	if r, err = unzip(r); err != nil {
		return x, err
	}
	element, shape, err := readHeader(r)
	if err != nil {
		return x, err
	}
	want := graph.Type{DType: element.dtype, Shape: shape}
	// Memory grows with the data that comes, so a false header costs nothing.
	body, err := io.ReadAll(io.LimitReader(r, int64(want.Bytes())+1))
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return x, err
	}
	switch {
	case len(body) > want.Bytes():
		return x, fmt.Errorf("there is more data than the %d bytes of %v", want.Bytes(), want)
	case len(body) < want.Bytes() || err != nil:
		return x, fmt.Errorf("the file is truncated, after %d of the %d bytes of %v", len(body), want.Bytes(), want)
	}
	flat, err := element.decode(body, want.Len())
	if err != nil {
		return x, err
	}
	err = graph.Try(func() { x = ops.Reshape(flat, shape...) })
	return x, err
}

func unzip(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

// maxIDXElements keeps the size of any array, in bytes, well inside an int.
const maxIDXElements = math.MaxInt >> 4

func readHeader(r io.Reader) (element idxElement, shape []int, err error) {
	var magic [4]byte
	if err := readHeaderPart(r, &magic); err != nil {
		return element, nil, err
	}
	element, known := idxElements[magic[2]]
	if magic[0] != 0 || magic[1] != 0 || !known {
		return element, nil, fmt.Errorf("not an idx file: it starts with % x", magic)
	}
	sizes := make([]uint32, magic[3])
	if err := readHeaderPart(r, sizes); err != nil {
		return element, nil, err
	}
	room := uint64(maxIDXElements)
	for _, size := range sizes {
		if room /= uint64(max(size, 1)); room == 0 {
			return element, nil, fmt.Errorf("the shape %v has too many elements", sizes)
		}
		shape = append(shape, int(size))
	}
	return element, shape, nil
}

func readHeaderPart(r io.Reader, part any) error {
	err := binary.Read(r, binary.BigEndian, part)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated, within its header")
	}
	return err
}

type idxElement struct {
	dtype  graph.DType
	decode func(body []byte, count int) (graph.Tensor, error)
}

var idxElements = map[byte]idxElement{
	0x08: {graph.Uint8, decode[uint8]},
	0x09: {graph.Int8, decode[int8]},
	0x0b: {graph.Int16, decode[int16]},
	0x0c: {graph.Int32, decode[int32]},
	0x0d: {graph.Float32, decode[float32]},
	0x0e: {graph.Float64, decode[float64]},
}

func decode[T graph.Element](body []byte, count int) (graph.Tensor, error) {
	values := make([]T, count)
	_, err := binary.Decode(body, binary.BigEndian, values)
	return graph.Wrap(values), err
}
