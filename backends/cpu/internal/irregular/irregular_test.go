package irregular

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cpu/internal/kernel"
	"github.com/tapir/tapir/backends/cpu/internal/vec"
	"github.com/tapir/tapir/backends/internal/fuse"
	"github.com/tapir/tapir/backends/internal/loop"
)

func TestSortRecordsIsStable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 24, 25, 300, 5000} {
		for width := 1; width <= 64; width += 9 {
			records := make([]record, n)
			for i := range records {
				records[i] = record{random.Uint64() >> (63 - random.IntN(width)), int64(i)}
			}
			want := slices.Clone(records)
			slices.SortStableFunc(want, func(a, b record) int { return cmp.Compare(a.key, b.key) })
			sortRecords(records, make([]record, n))
			require.Equal(t, want, records)
		}
	}
}

func TestFloatKeysOrderAsFloatsWithNaNLast(t *testing.T) {
	rising := []float64{math.Inf(-1), -1, -5e-324, 0, 5e-324, 1, math.Inf(1), math.NaN()}
	for i, v := range rising[1:] {
		require.Less(t, floatKey(rising[i]), floatKey(v))
	}
	require.Equal(t, floatKey(0), floatKey(math.Copysign(0, -1)))
}

func Example() {
	t := backends.Type{DType: backends.Int32, Shape: []int{4}}
	line := []fuse.Operand{{Type: t, Access: loop.Dense(t.DType, t.Shape, []int{0})}}
	k, err := New(vec.None, &fuse.Step{Node: &backends.Node{Type: t, Op: backends.CumSum, Attr: []int{0}}, In: line, Out: line})
	if err != nil {
		panic(err)
	}
	args := Args{Memory: [MaxOperands][]byte{make([]byte, t.Bytes()), make([]byte, t.Bytes())}}
	copy(kernel.Elements[int32](args.Memory[0]), []int32{1, 2, 3, 4})
	for task := range k.Tasks {
		k.Do(task, &args, new(Scratch))
	}
	fmt.Println(kernel.Elements[int32](args.Memory[1]))
	// Output: [1 3 6 10]
}
