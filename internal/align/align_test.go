package align_test

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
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
		assert.Len(t, block, n)
		assert.Zero(t, reflect.ValueOf(block).Pointer()%align.Line, n)
	}
}

func TestBlocksAreApart(t *testing.T) {
	var blocks [][]byte
	for i, n := range []int{1, 100, 5 << 20, 100, 5 << 20} {
		blocks = append(blocks, align.Bytes(n))
		blocks[i][0], blocks[i][n-1] = byte(i), byte(i)
		runtime.GC()
	}
	for i, block := range blocks {
		assert.Equal(t, []byte{byte(i), byte(i)}, []byte{block[0], block[len(block)-1]})
	}
}

func TestCheck(t *testing.T) {
	assert.NoError(t, align.Check(1<<20))
	if runtime.GOOS == "linux" && math.MaxInt > math.MaxInt32 {
		assert.ErrorContains(t, align.Check(math.MaxInt/2), "the machine has")
	}
}
