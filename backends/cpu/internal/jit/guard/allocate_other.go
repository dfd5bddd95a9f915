//go:build !unix

package guard

import "testing"

func allocate(_ testing.TB, n int) []byte { return make([]byte, n) }
