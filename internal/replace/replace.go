// Package replace writes a file so that a crash or a full disk leaves the old one whole.
package replace

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const draftMark = ".partial-"

// replacing keeps one save from taking another's draft for the remains of a killed process.
var replacing sync.Mutex

// File writes a draft beside path, and renames it to path once it is on the disk.
// Libraries for this either do not build on Windows, or leave a killed process's draft for good.
func File(path string, write func(io.Writer) error) error {
	return Files([]string{path}, func(_ int, w io.Writer) error { return write(w) })
}

// Files is like [File], for files that belong together, of which the last lists the others. It renames none until
// all are on the disk. The last is absent while the others are renamed, so it never lists a mixture of old and new.
func Files(paths []string, write func(i int, w io.Writer) error) error {
	replacing.Lock()
	defer replacing.Unlock()
	drafts := make([]draft, len(paths))
	for i, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		d := draft{path, filepath.Join(filepath.Dir(path), draftPrefix(path)+rand.Text())}
		defer func() { _ = os.Remove(d.name) }() // it is gone if all went well
		if err := d.write(func(w io.Writer) error { return write(i, w) }); err != nil {
			return err
		}
		drafts[i] = d
	}
	return install(drafts)
}

// install renames the drafts to their targets. If there are several, the old files are first moved aside, so that
// a failure can bring them back.
func install(drafts []draft) error {
	var aside, moves []move
	for _, d := range drafts {
		if _, err := os.Lstat(d.target); err == nil && len(drafts) > 1 {
			aside = append(aside, move{d.target, d.name + "-old"})
		}
		moves = append(moves, move{d.name, d.target})
	}
	slices.Reverse(aside)
	moves = slices.Concat(aside, moves)
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, m := range slices.Backward(moves[:i]) {
				err = errors.Join(err, os.Rename(m.to, m.from))
			}
			return err
		}
		syncFolder(filepath.Dir(m.to))
	}
	for _, m := range aside {
		_ = os.Remove(m.to) // or else the next save does
	}
	return nil
}

type move struct{ from, to string }

// A draft is the file that will replace its target.
type draft struct{ target, name string }

func draftPrefix(target string) string { return "." + filepath.Base(target) + draftMark }

func (d draft) write(write func(io.Writer) error) error {
	folder := filepath.Dir(d.target)
	if _, err := os.Stat(folder); err != nil { // so that the error names the folder, and not the draft
		return err
	}
	old, err := os.Stat(filepath.Clean(d.target))
	if err == nil && old.IsDir() {
		return errors.New("that is a folder, not a file")
	}
	removeDrafts(folder, draftPrefix(d.target))

	file, err := os.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}

// removeDrafts removes what earlier saves left when they were killed, as far as it can.
func removeDrafts(folder, prefix string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// syncFolder makes a rename outlast a power cut. Windows and some file systems cannot do it.
func syncFolder(folder string) {
	if f, err := os.Open(folder); err == nil {
		_, _ = f.Sync(), f.Close()
	}
}
