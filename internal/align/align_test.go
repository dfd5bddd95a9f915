package align_test

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/align"
	"github.com/tapir/tapir/internal/pool"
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

func TestCopy(t *testing.T) {
	src := make([]byte, 1<<20+3)
	for i := range src {
		src[i] = byte(i%251 + 1)
	}
	for _, n := range []int{0, 1, 256 << 10, 256<<10 + 1, len(src), len(src) + 1<<20} {
		got, want := make([]byte, n), make([]byte, n)
		align.Copy(got, src)
		copy(want, src)
		assert.True(t, bytes.Equal(want, got), n)
	}
}

func TestIdleMemoryMakesRoom(t *testing.T) {
	defer align.LeaveRoom(48 << 20)()
	var arenas pool.Pool[[]byte]
	arena, err := align.Allocate(32 << 20)
	require.NoError(t, err)
	_, err = align.Allocate(32 << 20)
	assert.ErrorIs(t, err, backends.ErrOutOfMemory)
	idle := arenas.Get()
	*idle = arena
	arenas.Put(idle)
	_, err = align.Allocate(32 << 20)
	assert.NoError(t, err)
}
