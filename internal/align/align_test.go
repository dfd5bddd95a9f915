package align_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/internal/align"
)

func ExampleUp() {
	fmt.Println(align.Up(0), align.Up(1), align.Up(64), align.Up(65))
	// Output: 0 64 64 128
}

func TestBytes(t *testing.T) {
	for n := range 300 {
		block := align.Bytes(n)
		assert.Equal(t, make([]byte, n), block)
		assert.Zero(t, reflect.ValueOf(block).Pointer()%align.Line, n)
	}
}
