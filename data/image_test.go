package data_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

func contents(t testing.TB, path ...string) []byte {
	file, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return file
}

func sample(t testing.TB, name string) []byte { return contents(t, "testdata", "images", name) }

func readImage(t *testing.T, file []byte, channels data.Channels) graph.Tensor {
	x, err := data.ReadImage(bytes.NewReader(file), channels)
	require.NoError(t, err)
	return x
}

func encode(t testing.TB, m image.Image) []byte {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, m))
	return file.Bytes()
}

// onePixel returns a PNG of one colour.
func onePixel(t testing.TB, rgba ...uint8) []byte {
	return encode(t, &image.NRGBA{Pix: rgba, Stride: 4, Rect: image.Rect(0, 0, 1, 1)})
}

// The digests are Pillow's, from testdata/record_images.py.
func TestPngSuite(t *testing.T) {
	folder := os.Getenv("TAPIR_TESTDATA")
	if folder == "" {
		t.Skip("needs PngSuite: TAPIR_TESTDATA is not set")
	}
	digest := func(values any) string {
		hash := sha256.New()
		require.NoError(t, binary.Write(hash, binary.LittleEndian, values))
		return fmt.Sprintf("%.6x", hash.Sum(nil))
	}
	lines := strings.Split(strings.TrimSpace(string(contents(t, "testdata", "pngsuite.txt"))), "\n")
	require.Len(t, lines, 161)
	for _, line := range lines {
		want := strings.Fields(line)
		file := contents(t, folder, "pngsuite", want[0])
		var pixels []uint8
		for _, v := range graph.Values[float32](readImage(t, file, data.RGBA)) {
			pixels = append(pixels, uint8(int(math.Round(float64(v)*0xffff))>>8))
		}
		colours := len(pixels) / 4 * 3
		got := []string{want[0], digest(pixels[:colours]), "-", "-"}
		if want[2] != "-" {
			got[2] = digest(pixels[colours:])
		}
		if want[3] != "-" {
			mask, err := data.ReadMask(bytes.NewReader(file))
			require.NoError(t, err)
			got[3] = digest(graph.Values[int64](mask))
		}
		assert.Equal(t, want, got)
	}
}

func TestJPEGsMatchPillow(t *testing.T) {
	names, err := filepath.Glob("testdata/images/*.jpg")
	require.NoError(t, err)
	require.Len(t, names, 13)
	for _, name := range names {
		got := readImage(t, contents(t, name), data.RGB)
		want := readImage(t, contents(t, strings.TrimSuffix(name, "jpg")+"png"), data.RGB)
		require.Equal(t, want.Shape(), got.Shape(), name)
		levels := 3.0 // a decoder's transform may be off by 1 in each component, which mix into a colour
		if strings.Contains(name, "42") {
			levels += 4 // Pillow interpolates halved colours and Go repeats them; the picture's slope is 4
		}
		assert.InDeltaSlice(t, graph.Values[float32](want), graph.Values[float32](got), levels/255, name)
	}
}

func TestPixels(t *testing.T) {
	pixels := func(file []byte, channels data.Channels) []float32 {
		return graph.Values[float32](readImage(t, file, channels))
	}
	assert.Equal(t, []float32{1, 0.2, 0.4, 0}, pixels(onePixel(t, 255, 51, 102, 0), data.RGBA))
	assert.Equal(t, []float32{1, 0.2, 0.4}, pixels(onePixel(t, 255, 51, 102, 7), data.RGB))
	assert.InDeltaSlice(t, []float32{0.299 + 0.587*0.2 + 0.114*0.4}, pixels(onePixel(t, 255, 51, 102, 255), data.Gray), 1e-5)
	assert.Equal(t, []float32{1.0 / 0xffff, 300.0 / 0xffff}, pixels(sample(t, "mask16.png"), data.Gray))
}

func TestMasks(t *testing.T) {
	for want, file := range map[string][]byte{
		"[[0 1]]":     sample(t, "mask1.png"),
		"[[  1 300]]": sample(t, "mask16.png"),
		"[[3 1]]":     sample(t, "palette.png"),
		"[[7]]":       onePixel(t, 7, 7, 7, 255),
	} {
		mask, err := data.ReadMask(bytes.NewReader(file))
		require.NoError(t, err)
		assert.Equal(t, want, mask.String())
	}
}

func TestBadImages(t *testing.T) {
	claiming := func(side uint32) []byte {
		file := sample(t, "mask16.png")
		binary.BigEndian.PutUint32(file[16:], side)
		binary.BigEndian.PutUint32(file[20:], side)
		binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
		return file
	}
	chunk := binary.BigEndian.AppendUint32([]byte("\x00\x00\x00\x00junk"), crc32.ChecksumIEEE([]byte("junk")))
	for message, file := range map[string][]byte{
		`starts with a "junk" chunk`:  slices.Insert(sample(t, "mask16.png"), 8, chunk...),
		"unknown format":              nil,
		"reading a png":               sample(t, "444.png")[:100],
		"claims 12000x12000 pixels":   claiming(12000),
		"9000x9000 pixels, more than": claiming(9000),
		"a mask must be a PNG":        sample(t, "grey.jpg"),
		"colour (128, 0, 0)":          onePixel(t, 128, 0, 0, 255),
		"alpha 0 at x=0, y=0":         onePixel(t, 0, 0, 0, 0),
	} {
		_, err := data.ReadMask(bytes.NewReader(file))
		assert.ErrorContains(t, err, message)
	}
}

// folderOf returns files with these names. Each image is one pixel, of the grey that its place gives it.
func folderOf(t *testing.T, names ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, name := range names {
		files[name] = &fstest.MapFile{Data: onePixel(t, uint8(i), uint8(i), uint8(i), 255)}
	}
	return files
}

func TestImageMasks(t *testing.T) {
	files := folderOf(t, "i/a.PNG", "m/b.1.Png", "m/a.png", "i/b.1.JPG", "i/city/a.png", "m/city/a.png", "m/unused.png")
	for _, stray := range []string{".DS_Store", "._a.png", "Thumbs.db", "notes.txt", "__MACOSX/a.png", ".cache/z.png"} {
		files["i/"+stray], files["m/"+stray] = &fstest.MapFile{}, &fstest.MapFile{}
	}
	set, err := data.ImageMasks(files, "i/", "./m", data.RGB)
	require.NoError(t, err)
	var got []string
	for i := range set.Len() {
		e, err := set.At(i)
		require.NoError(t, err)
		got = append(got, fmt.Sprint(e.Name, " ", e.X.Shape(), e.Y))
	}
	assert.Equal(t, []string{"i/a.PNG [3 1 1] [[2]]", "i/b.1.JPG [3 1 1] [[1]]", "i/city/a.png [3 1 1] [[5]]"}, got)

	files["m/a.png"].Data, files["i/b.1.JPG"].Data = sample(t, "mask1.png"), nil
	_, err = set.At(0)
	assert.EqualError(t, err, "i/a.PNG is 1x1, but its mask m/a.png is 2x1")
	_, err = set.At(1)
	assert.ErrorContains(t, err, "i/b.1.JPG: ")

	for message, names := range map[string][]string{
		"i/b.png has no mask":             {"i/a.png", "i/b.png", "m/a.png"},
		"more than one mask":              {"i/a.png", "m/a.png", "m/a.PNG"},
		"i/a.jpg and i/a.png would share": {"i/a.png", "i/a.jpg", "m/a.png"},
		"i/b.TIF is not a PNG or JPEG":    {"i/a.png", "i/b.TIF", "m/a.png"},
		"i has no PNG or JPEG files":      {"i/a.txt", "m/a.png"},
		"open m":                          {"i/a.png"},
	} {
		_, err := data.ImageMasks(folderOf(t, names...), "i", "m", data.RGB)
		assert.ErrorContains(t, err, message)
	}
}

func TestImageClasses(t *testing.T) {
	files := folderOf(t, "dog/a.png", "cat/b.JPEG", "cat/._b.JPEG", ".git/c.png", "README", "dog/more/a.png")
	set, classes, err := data.ImageClasses(files, ".", data.Gray)
	require.NoError(t, err)
	assert.Equal(t, []string{"cat", "dog"}, classes)
	assert.Equal(t, []int{0, 1, 1}, targets(t, data.NewLoader(set, 2).InOrder(t.Context())))
	_, _, err = data.ImageClasses(files, "cat", data.Gray)
	assert.ErrorContains(t, err, "cat has no subfolders")

	set, classes, err = data.ImageClasses(files, ".", data.Gray, "ant", "dog", "cat")
	require.NoError(t, err)
	assert.Equal(t, []string{"ant", "dog", "cat"}, classes)
	assert.Equal(t, []int{2, 1, 1}, targets(t, data.NewLoader(set, 2).InOrder(t.Context())))
	_, _, err = data.ImageClasses(files, ".", data.Gray, "cat")
	assert.ErrorContains(t, err, "dog is not among the 1 known classes")
	_, _, err = data.ImageClasses(folderOf(t, "dog/a.png", "b.png"), ".", data.Gray)
	assert.ErrorContains(t, err, "b.png has no class")
	_, _, err = data.ImageClasses(folderOf(t, "dog/a.png", "dog/b.heif"), ".", data.Gray)
	assert.ErrorContains(t, err, "dog/b.heif is not a PNG or JPEG")
}

func FuzzReadImage(f *testing.F) {
	for _, name := range []string{"mask1.png", "mask16.png", "palette.png", "420.jpg", "cmyk.jpg", "turned6.jpg"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		x, err := data.ReadImage(bytes.NewReader(file), data.RGBA)
		require.Equal(t, err == nil, x.Defined())
		if mask, err := data.ReadMask(bytes.NewReader(file)); err == nil {
			require.Equal(t, x.Shape()[1:], mask.Shape())
		}
	})
}
