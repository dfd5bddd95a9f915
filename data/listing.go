package data

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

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
		if isImage, err := entry.isImage(); err != nil {
			return nil, err
		} else if isImage {
			names = append(names, entry.name)
		}
	}
	return names, nil
}

type folderEntry struct {
	name     string // with the folder's path
	isFolder bool
}

// isImage goes by a file's extension. An image that cannot be read is an error, so that it is not left out unnoticed.
func (e folderEntry) isImage() (bool, error) {
	switch strings.ToLower(path.Ext(e.name)) {
	case ".png", ".jpg", ".jpeg", ".jpe", ".jfif":
		return true, nil
	case ".apng", ".avif", ".bmp", ".dcm", ".dng", ".exr", ".gif", ".heic", ".heif", ".jp2", ".jxl",
		".pbm", ".pgm", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp":
		return false, fmt.Errorf("%s is not a PNG or JPEG: convert it or move it away", e.name)
	}
	return false, nil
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
