// Package digits reads MNIST for the examples, and has a sample of it built in.
package digits

import (
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/tapir/tapir/data"
	"github.com/tapir/tapir/graph"
)

//go:embed sample/*.gz
var sample embed.FS

// Side is the height and width of an image, in pixels.
const Side = 28

// A Set is images of digits, and the digits that they show.
type Set struct {
	Images graph.Tensor // uint8[count 28 28]
	Labels graph.Tensor // uint8[count]
}

// Load reads MNIST's four idx files from a folder, or the built-in sample if folder is "".
func Load(folder string) (training, test Set, err error) {
	files := os.DirFS(folder)
	if folder == "" {
		if files, err = fs.Sub(sample, "sample"); err != nil {
			return training, test, err
		}
	}
	if training, err = load(files, "train"); err == nil {
		test, err = load(files, "t10k")
	}
	if err != nil {
		err = fmt.Errorf("reading MNIST from %q: %w", folder, err)
	}
	return training, test, err
}

func load(files fs.FS, part string) (s Set, err error) {
	if s.Images, err = data.LoadIDX(files, part+"-images-idx3-ubyte"); err != nil {
		return s, err
	}
	if s.Labels, err = data.LoadIDX(files, part+"-labels-idx1-ubyte"); err != nil {
		return s, err
	}
	count := max(s.Labels.Len(), 1)
	const format = "%v%v images and %v%v labels"
	got := fmt.Sprintf(format, s.Images.DType(), s.Images.Shape(), s.Labels.DType(), s.Labels.Shape())
	if want := fmt.Sprintf(format, graph.Uint8, []int{count, Side, Side}, graph.Uint8, []int{count}); got != want {
		return s, fmt.Errorf("the %s files have %s, not %s", part, got, want)
	}
	return s, nil
}

// Pixels returns image i, row by row.
func (s Set) Pixels(i int) []uint8 { return graph.Values[uint8](s.Images.CopyRows([]int{i})) }
