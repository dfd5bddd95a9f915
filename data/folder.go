package data

import (
	"fmt"
	"io"
	"io/fs"
	"path"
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
func ImageClasses(files fs.FS, folder string, channels Channels) (set Dataset, classes []string, err error) {
	entries, err := listFolder(files, folder)
	if err != nil {
		return nil, nil, err
	}
	var names []string
	var labels []int
	for _, entry := range entries {
		if !entry.isFolder {
			continue
		}
		images, err := listImages(files, entry.name)
		if err != nil {
			return nil, nil, err
		}
		for _, name := range images {
			names, labels = append(names, name), append(labels, len(classes))
		}
		classes = append(classes, path.Base(entry.name))
	}
	if len(classes) == 0 {
		return nil, nil, fmt.Errorf("%s has no subfolders, and needs one for each class", folder)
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

// listImages returns the paths of the images in a folder and below it, of which there must be one.
func listImages(files fs.FS, folder string) ([]string, error) {
	names, err := appendImages(nil, files, folder)
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s has no PNG or JPEG files", folder)
	}
	return names, err
}

func appendImages(names []string, files fs.FS, folder string) ([]string, error) {
	entries, err := listFolder(files, folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.isFolder {
			if names, err = appendImages(names, files, entry.name); err != nil {
				return nil, err
			}
			continue
		}
		switch strings.ToLower(path.Ext(entry.name)) {
		case ".png", ".jpg", ".jpeg", ".jpe", ".jfif":
			names = append(names, entry.name)
		case ".avif", ".bmp", ".gif", ".heic", ".pgm", ".ppm", ".tif", ".tiff", ".webp":
			return nil, fmt.Errorf("%s is not a PNG or JPEG: convert it or move it away", entry.name)
		}
	}
	return names, nil
}

type folderEntry struct {
	name     string // with the folder's path
	isFolder bool
}

// listFolder follows links, and leaves out what is hidden or was put there by an archiver.
func listFolder(files fs.FS, folder string) (visible []folderEntry, err error) {
	if !fs.ValidPath(path.Clean(folder)) {
		return nil, fmt.Errorf("%s is not a relative path inside the file system: give the start of it to os.DirFS", folder)
	}
	entries, err := fs.ReadDir(files, path.Clean(folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX" {
			continue
		}
		found := folderEntry{path.Join(folder, entry.Name()), entry.IsDir()}
		if entry.Type()&fs.ModeSymlink != 0 {
			target, err := fs.Stat(files, found.name)
			if err != nil {
				return nil, err
			}
			found.isFolder = target.IsDir()
		}
		visible = append(visible, found)
	}
	return visible, nil
}
