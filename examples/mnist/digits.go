package main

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

const side = 28 // of an image, in pixels

type digits struct {
	images graph.Tensor // uint8[count 28 28]
	labels graph.Tensor // uint8[count]
}

// loadMNIST reads the digits in a folder, or the built-in sample if folder is "".
func loadMNIST(folder string) (training, test digits, err error) {
	files := os.DirFS(folder)
	if folder == "" {
		if files, err = fs.Sub(sample, "sample"); err != nil {
			return training, test, err
		}
	}
	if training, err = loadDigits(files, "train"); err == nil {
		test, err = loadDigits(files, "t10k")
	}
	if err != nil {
		err = fmt.Errorf("reading MNIST from %q: %w", folder, err)
	}
	return training, test, err
}

func loadDigits(files fs.FS, part string) (d digits, err error) {
	if d.images, err = data.LoadIDX(files, part+"-images-idx3-ubyte"); err != nil {
		return d, err
	}
	if d.labels, err = data.LoadIDX(files, part+"-labels-idx1-ubyte"); err != nil {
		return d, err
	}
	count := max(d.labels.Len(), 1)
	const format = "%v%v images and %v%v labels"
	got := fmt.Sprintf(format, d.images.DType(), d.images.Shape(), d.labels.DType(), d.labels.Shape())
	if want := fmt.Sprintf(format, graph.Uint8, []int{count, side, side}, graph.Uint8, []int{count}); got != want {
		return d, fmt.Errorf("the %s files have %s, not %s", part, got, want)
	}
	return d, nil
}
