package checkpoint

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/tapir/tapir/formats/safetensors"
)

// version is that of the files that Save writes. Load must go on reading every earlier one.
const version = 1

const (
	versionKey  = "tapir.version"
	checksumKey = "tapir.crc32"
)

func metadataOf(all tensors) map[string]string {
	return map[string]string{versionKey: strconv.Itoa(version), checksumKey: checksum(all)}
}

// verify checks a file's version and checksum. A file from another program has neither.
func verify(f safetensors.File) (ours bool, err error) {
	text, versioned := f.Metadata[versionKey]
	sum, summed := f.Metadata[checksumKey]
	switch v, err := strconv.Atoi(text); {
	case !versioned && !summed:
		return false, nil
	case err != nil || v < 1:
		return false, fmt.Errorf("the file is corrupt: its version is %q", text)
	case v > version:
		return false, fmt.Errorf("the file has version %d, and this release of tapir reads up to version %d", v, version)
	case sum != checksum(f.Tensors):
		return false, errors.New("the file is corrupt: its tensors do not match its checksum")
	}
	return true, nil
}

// checksum is the CRC-32 of each tensor's name and elements, in the order of the names.
func checksum(all tensors) string {
	var sum uint32
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(name))
		sum = crc32.Update(sum, crc32.IEEETable, all[name].Bytes())
	}
	return fmt.Sprintf("%08x", sum)
}
