package arena_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/internal/arena"
	"github.com/tapir/tapir/backends/internal/loop"
)

func TestLiveBuffersNeverOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		steps, lives := make([][]*loop.Buffer, 30), map[*loop.Buffer][2]int{}
		for range 40 {
			b, first := &loop.Buffer{DType: backends.Float32, Len: random.IntN(200)}, random.IntN(len(steps))
			last := min(first+random.IntN(8), len(steps)-1)
			steps[first] = append(steps[first], b)
			steps[last], lives[b] = append(steps[last], b), [2]int{first, last}
		}
		offsets, size := arena.Place(steps)
		for a, life := range lives {
			require.Zero(t, offsets[a]%64)
			require.LessOrEqual(t, offsets[a]+a.Bytes(), size)
			for b, other := range lives {
				together := a != b && life[0] <= other[1] && other[0] <= life[1]
				if together && max(offsets[a], offsets[b]) < min(offsets[a]+a.Bytes(), offsets[b]+b.Bytes()) {
					t.Fatalf("%v at %d overlaps %v at %d", a, offsets[a], b, offsets[b])
				}
			}
		}
	}
}

// However long a chain of steps is, it needs room for two buffers. Its input takes none.
func ExamplePlace() {
	var steps [][]*loop.Buffer
	from := &loop.Buffer{DType: backends.Uint8, Len: 1024, Role: loop.Input}
	for range 100 {
		to := &loop.Buffer{DType: backends.Uint8, Len: 1024}
		steps, from = append(steps, []*loop.Buffer{from, to}), to
	}
	offsets, size := arena.Place(steps)
	fmt.Println(len(offsets), size)
	// Output: 100 2048
}
