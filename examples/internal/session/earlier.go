package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// keepEarlierRun moves the checkpoint and the losses that a new run would replace into a new folder.
func (s Session) keepEarlierRun() error {
	if _, err := os.Stat(s.Path(checkpointName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	folder, err := "", fs.ErrExist
	for n := 1; errors.Is(err, fs.ErrExist); n++ {
		folder = s.Path(fmt.Sprint("earlier-", n))
		err = os.Mkdir(folder, 0o777)
	}
	if err != nil {
		return err
	}
	for _, name := range []string{checkpointName, curveName, plotName} {
		if err := os.Rename(s.Path(name), filepath.Join(folder, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	fmt.Println("moved the earlier run's checkpoint to", folder)
	return nil
}
