package backends

import "errors"

// These are causes of a failure that a program may want to tell apart.
var (
	// ErrOutOfMemory says that a device, or the host, has no room for a buffer.
	ErrOutOfMemory = errors.New("out of memory")
	// ErrNotFinite says that a value which must be finite is NaN or infinite.
	ErrNotFinite = errors.New("not finite (NaN or Inf)")
)
