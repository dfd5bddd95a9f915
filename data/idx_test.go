package data_test

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

const (
	two    = "\x00\x00\x00\x02"
	matrix = "\x00\x00\x08\x02" + two + two + "\x01\x02\x03\xff"
)

var goodFiles = map[string]graph.Tensor{
	matrix:                      graph.New([]uint8{1, 2, 3, 255}, 2, 2),
	"\x00\x00\x09\x00" + "\xff": graph.Scalar(int8(-1)),
	"\x00\x00\x0b\x01" + two + "\x01\x00\xff\xfe":           graph.New([]int16{256, -2}),
	"\x00\x00\x0c\x02" + two + "\x00\x00\x00\x00":           graph.New([]int32{}, 2, 0),
	"\x00\x00\x0d\x00" + "\x3f\xc0\x00\x00":                 graph.Scalar(float32(1.5)),
	"\x00\x00\x0e\x00" + "\xc0\x04\x00\x00\x00\x00\x00\x00": graph.Scalar(-2.5),
}

func zip(t testing.TB, file string) string {
	var b strings.Builder
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(file))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func TestReadIDX(t *testing.T) {
	for file, want := range goodFiles {
		for _, file := range []string{file, zip(t, file)} {
			x, err := data.ReadIDX(strings.NewReader(file))
			require.NoError(t, err)
			assert.Equal(t, []any{want.DType(), want.Shape(), want.String()}, []any{x.DType(), x.Shape(), x.String()})
			for end := range len(file) {
				_, err := data.ReadIDX(strings.NewReader(file[:end]))
				assert.Error(t, err, "%q", file[:end])
			}
		}
	}
}

func TestBadIDX(t *testing.T) {
	zipped := zip(t, matrix)
	for file, message := range map[string]string{
		"":                                      "truncated, within its header",
		matrix[:9]:                              "truncated, within its header",
		matrix[:15]:                             "truncated, after 3 of the 4 bytes of uint8[2 2]",
		zipped[:len(zipped)-1]:                  "truncated",
		matrix + "\x00":                         "more data than the 4 bytes",
		"\x89PNG\r\n":                           "not an idx file: it starts with 89 50 4e 47",
		"\x00\x00\x07\x00\x00":                  "not an idx file",
		"\x00\x00\x0e\x01" + "\x07\x00\x00\x00": "truncated, after 0 of the 939524096 bytes",
		"\x00\x00\x08\x03" + strings.Repeat("\xff", 12): "too many elements",
		zipped[:len(zipped)-8] + "12345678":             "invalid checksum",
	} {
		_, err := data.ReadIDX(strings.NewReader(file))
		assert.ErrorContains(t, err, message)
	}
}

func TestLoadIDX(t *testing.T) {
	files := fstest.MapFS{"a": {Data: []byte(matrix)}, "b.gz": {Data: []byte(zip(t, matrix))}, "c.gz": {}}
	for _, name := range []string{"a", "b", "b.gz"} {
		x, err := data.LoadIDX(files, name)
		require.NoError(t, err)
		assert.Equal(t, []uint8{1, 2, 3, 255}, graph.Values[uint8](x))
	}
	_, err := data.LoadIDX(files, "c")
	assert.ErrorContains(t, err, "c.gz: idx: the file is truncated")
	_, err = data.LoadIDX(files, "d")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLoadMNIST(t *testing.T) {
	folder := os.Getenv("TAPIR_TESTDATA")
	if folder == "" {
		t.Skip("needs MNIST: TAPIR_TESTDATA is not set")
	}
	x, err := data.LoadIDX(os.DirFS(filepath.Join(folder, "mnist")), "train-images-idx3-ubyte")
	require.NoError(t, err)
	assert.Equal(t, []int{60000, 28, 28}, x.Shape())
	var sum float64
	for _, pixel := range graph.Values[uint8](x) {
		sum += float64(pixel)
	}
	assert.InDelta(t, 0.1307, sum/255/float64(x.Len()), 0.00005)
}

func FuzzReadIDX(f *testing.F) {
	for file := range goodFiles {
		f.Add([]byte(file))
		f.Add([]byte(zip(f, file)))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		x, err := data.ReadIDX(bytes.NewReader(file))
		require.Equal(t, err == nil, x.Defined())
		if err == nil && file[0] == 0 {
			require.Len(t, file, 4+4*x.Rank()+x.Len()*x.DType().Size())
		}
	})
}
