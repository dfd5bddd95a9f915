package safetensors_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/formats/internal/filetest"
	"github.com/tapir/tapir/formats/safetensors"
	"github.com/tapir/tapir/graph"
)

func TestLargeFileNeedsOnlyItsSize(t *testing.T) {
	noise := make([]byte, 20e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	want := map[string]graph.Tensor{"large": graph.Wrap(noise), "small": graph.New([]float64{1, 2})}
	data := encode(t, safetensors.File{Tensors: want})
	var f safetensors.File
	var err error
	assert.Less(t, filetest.Allocated(func() { f, err = safetensors.Decode(data) }), uint64(21e6))
	require.NoError(t, err)
	filetest.Same(t, want, f.Tensors)

	_, err = safetensors.Read(bytes.NewReader(data[:len(data)-1]), int64(len(data)))
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "the file shrank")
}

func TestMapFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be removed here")
	}
	header := `{"x":{"dtype":"I16","shape":[1],"data_offsets":[0,2]}}`
	for _, padding := range []string{"", " "} { // one of them leaves the tensor at an odd address
		path := filepath.Join(t.TempDir(), "x")
		require.NoError(t, os.WriteFile(path, fileOf(header+padding, 1, 2), 0o666))
		f, err := safetensors.MapFile(path)
		require.NoError(t, err)
		require.NoError(t, os.Remove(path))
		assert.Equal(t, []int16{0x201}, graph.Values[int16](f.Tensors["x"]))

		require.NoError(t, os.WriteFile(path, fileOf(header, 1), 0o666))
		_, err = safetensors.MapFile(path)
		assert.ErrorContains(t, err, "truncated")
	}
}

func TestShards(t *testing.T) {
	folder := t.TempDir()
	want := safetensors.File{Metadata: map[string]string{"k": "v"}, Tensors: map[string]graph.Tensor{
		"a": graph.New([]float32{1, 2, 3}), "b": graph.Scalar(int32(4)), "c": graph.Scalar(int32(5)),
	}}
	require.NoError(t, safetensors.WriteShards(filepath.Join(folder, "m.safetensors.index.json"), want, 8))
	assert.JSONEq(t, `{"metadata": {"total_size": 20}, "weight_map": {"a": "m-00001-of-00002.safetensors",
		"b": "m-00002-of-00002.safetensors", "c": "m-00002-of-00002.safetensors"}}`,
		string(filetest.Bytes(t, folder, "m.safetensors.index.json")))
	got, err := safetensors.ReadShards(os.DirFS(filepath.Dir(folder)), filepath.Base(folder)+"/m.safetensors.index.json")
	require.NoError(t, err)
	filetest.Same(t, want.Tensors, got.Tensors)
	assert.Equal(t, want.Metadata, got.Metadata)
	assert.ErrorContains(t, safetensors.WriteShards(filepath.Join(folder, "m.json"), want, 8), "ends in")
}

func TestAFailedSaveKeepsEveryOldShard(t *testing.T) {
	folder := t.TempDir()
	save := func(value int32) error {
		tensors := map[string]graph.Tensor{"a": graph.Scalar(value), "b": graph.Scalar(value)}
		return safetensors.WriteShards(filepath.Join(folder, "m.safetensors.index.json"), safetensors.File{Tensors: tensors}, 4)
	}
	require.NoError(t, save(1))
	second, aside := filepath.Join(folder, "m-00002-of-00002.safetensors"), filepath.Join(t.TempDir(), "aside")
	require.NoError(t, errors.Join(os.Rename(second, aside), os.Mkdir(second, 0o777)))
	require.ErrorContains(t, save(2), "a folder")
	require.NoError(t, errors.Join(os.Remove(second), os.Rename(aside, second)))

	got, err := safetensors.ReadShards(os.DirFS(folder), "m.safetensors.index.json")
	require.NoError(t, err)
	assert.Equal(t, "map[a:1 b:1]", fmt.Sprint(got.Tensors))
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, left, 3, "no draft is left")
}

func readIndex(index string) (safetensors.File, error) {
	shard := &fstest.MapFile{Data: oneTensor("U8", "[1]", "[0,1]", 1)}
	return safetensors.ReadShards(fstest.MapFS{"m/index": {Data: []byte(index)}, "m/shard": shard, "outside": shard}, "m/index")
}

var badIndexes = map[string]string{
	`{"weight_map": {"x": "../outside"}}`:          "outside the index's folder",
	`{"weight_map": {"x": "/outside"}}`:            "outside the index's folder",
	`{"weight_map": {"x": "..\\outside"}}`:         "outside the index's folder",
	`{"weight_map": {"x": "."}}`:                   "not a regular file",
	`{"weight_map": {"x": "lost"}}`:                "m/lost",
	`{"weight_map": {"y": "shard"}}`:               `holds "x"`,
	`{"weight_map": {"x": "shard", "y": "shard"}}`: `lacks the tensor "y"`,
	`{"weight_map": {"x": "sha`:                    "truncated",
	`{"hidden_size": 8}`:                           "no weight_map",
}

func TestReadShardsRefuses(t *testing.T) {
	for index, want := range badIndexes {
		_, err := readIndex(index)
		assert.ErrorContains(t, err, want, index)
	}
}

func FuzzReadShards(f *testing.F) {
	f.Add(`{"weight_map": {"x": "shard"}}`)
	for index := range badIndexes {
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index string) {
		if file, err := readIndex(index); err == nil && len(file.Tensors) > 0 {
			filetest.Same(t, map[string]graph.Tensor{"x": graph.New([]uint8{1})}, file.Tensors)
		}
	})
}
