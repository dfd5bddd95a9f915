package data

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tapir/tapir/graph"
)

// ImageMasks returns the images in one folder of files, in order of name, each with the mask in another
// folder that has its name but for the extension. For a folder on disk, files is os.DirFS(folder).
//
// Examples are read when they are asked for, by [ReadImage] and [ReadMask]; see [Cache] and [Relabel].
// Hidden files, and files that are not images, are passed over.
func ImageMasks(files fs.FS, imageFolder, maskFolder string, channels Channels) (Dataset, error) {
	images, err := listImages(files, imageFolder)
	if err != nil {
		return nil, err
	}
	masks, err := listImages(files, maskFolder)
	if err != nil {
		return nil, err
	}
	masksOf := map[string][]string{}
	for _, mask := range masks {
		masksOf[stem(maskFolder, mask)] = append(masksOf[stem(maskFolder, mask)], mask)
	}
	owners := map[string]string{}
	for _, name := range images {
		key := stem(imageFolder, name)
		switch found := masksOf[key]; {
		case len(found) == 0:
			return nil, fmt.Errorf("%s has no mask: there is no %s.png", name, path.Join(maskFolder, key))
		case len(found) > 1:
			return nil, fmt.Errorf("%s has more than one mask: %s", name, strings.Join(found, ", "))
		case owners[key] != "":
			return nil, fmt.Errorf("%s and %s would share the mask %s", owners[key], name, found[0])
		}
		owners[key] = name
	}
	return Func(len(images), func(i int) (Example, error) {
		e, err := loadImage(files, images[i], channels)
		if err != nil {
			return Example{}, err
		}
		mask := masksOf[stem(imageFolder, e.Name)][0]
		if e.Y, err = readFile(files, mask, ReadMask); err != nil {
			return Example{}, err
		}
		if e.X.Dim(1) != e.Y.Dim(0) || e.X.Dim(2) != e.Y.Dim(1) {
			return Example{}, fmt.Errorf("%s is %dx%d, but its mask %s is %dx%d",
				e.Name, e.X.Dim(2), e.X.Dim(1), mask, e.Y.Dim(1), e.Y.Dim(0))
		}
		return e, nil
	}), nil
}

// ImageClasses returns the images in the subfolders of a folder of files, read as by [ImageMasks], and the
// subfolders' names, in order. An image's target is the number of its subfolder, as an int64 scalar.
// An image in no subfolder is an error.
//
// For a test set, give the classes of the training set as known: they keep their numbers even if some have no subfolder,
// and any other subfolder is an error.
func ImageClasses(files fs.FS, folder string, channels Channels, known ...string) (set Dataset, classes []string, err error) {
	entries, err := listFolder(files, folder)
	if err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(entries, func(entry folderEntry) bool { return entry.isFolder }) {
		return nil, nil, fmt.Errorf("%s has no subfolders, and needs one for each class", folder)
	}
	var names []string
	var labels []int
	classes = slices.Clone(known)
	for _, entry := range entries {
		if !entry.isFolder {
			if isImage, err := entry.isImage(); isImage || err != nil {
				return nil, nil, fmt.Errorf("%s has no class: move it into a subfolder, or away", entry.name)
			}
			continue
		}
		if len(known) == 0 {
			classes = append(classes, path.Base(entry.name))
		}
		label := slices.Index(classes, path.Base(entry.name))
		if label < 0 {
			return nil, nil, fmt.Errorf("%s is not among the %d known classes", entry.name, len(known))
		}
		images, err := listImages(files, entry.name)
		if err != nil {
			return nil, nil, err
		}
		names, labels = append(names, images...), append(labels, slices.Repeat([]int{label}, len(images))...)
	}
	return Func(len(names), func(i int) (Example, error) {
		e, err := loadImage(files, names[i], channels)
		e.Y = graph.Scalar(labels[i])
		return e, err
	}), classes, nil
}

func loadImage(files fs.FS, name string, channels Channels) (Example, error) {
	x, err := readFile(files, name, func(r io.Reader) (graph.Tensor, error) { return ReadImage(r, channels) })
	return Example{X: x, Name: name}, err
}

func readFile(files fs.FS, name string, read func(io.Reader) (graph.Tensor, error)) (graph.Tensor, error) {
	f, err := files.Open(name)
	if err != nil {
		return graph.Tensor{}, err
	}
	defer func() { _ = f.Close() }() // it was only read
	x, err := read(f)
	if err != nil {
		return x, fmt.Errorf("%s: %w", name, err)
	}
	return x, nil
}

// stem returns the path of a file within a folder, without its extension.
func stem(folder, name string) string {
	return strings.TrimPrefix(strings.TrimSuffix(name, path.Ext(name)), path.Clean(folder)+"/")
}
