package filetest_test

import (
	"bytes"
	"fmt"

	"github.com/tapir/tapir/formats/internal/filetest"
)

func ExampleAllocated() {
	fmt.Println(filetest.Allocated(func() { _ = bytes.Repeat([]byte{1}, 1<<20) }) >= 1<<20)
	// Output: true
}
