package safetensors

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/edsrzf/mmap-go"

	"github.com/tapir/tapir/formats/internal/untrusted"
)

// MapFile is like [ReadFile], but maps the file into memory, so that it returns at once and the system reads
// each page when it is first used. Where a file cannot be mapped, it is read.
//
// The mapping lasts as long as the process. Until then the file may be removed or renamed over, but not
// written to: that would change the tensors, and shortening it would crash the process.
// Windows refuses all of these with an error.
func MapFile(path string) (File, error) {
	return untrusted.ReadFile(untrusted.Disk{}, path, func(r io.ReaderAt, size int64) (File, error) {
		if !untrusted.IsNative(binary.LittleEndian) {
			return Read(r, size)
		}
		mapped, err := mmap.Map(r.(*os.File), mmap.COPY, 0)
		if err != nil {
			return Read(r, size)
		}
		f, err := read(r, min(size, int64(len(mapped))), mapped)
		if err != nil {
			err = errors.Join(err, mapped.Unmap())
		}
		return f, err
	})
}
