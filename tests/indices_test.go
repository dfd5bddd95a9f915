package tests

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tapir/tapir/autodiff"
	"github.com/tapir/tapir/backends"
	_ "github.com/tapir/tapir/backends/cuda"
	_ "github.com/tapir/tapir/backends/opencl"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// An auditor is a device that also checks each program, on its way to another.
type auditor struct {
	backends.Device
	t *testing.T
}

// Compile fails the test if an index reaches a gather or a scatter other than through a check of its range.
func (a *auditor) Compile(p *backends.Program) (backends.Plan, error) {
	for _, n := range p.Nodes {
		if n.Op == backends.Gather || n.Op == backends.Scatter || n.Op == backends.ScatterAdd {
			index := p.Nodes[n.In[1]]
			for index.Op.IsView() {
				index = p.Nodes[index.In[0]]
			}
			if assert.Equal(a.t, backends.CheckIndex, index.Op) {
				assert.Equal(a.t, []int{0, p.Nodes[n.In[0]].Shape[n.Attr[0]]}, index.Attr)
			}
		}
	}
	return a.Device.Compile(p)
}

const indexed = 3 // the number of places that the indices below choose from

// Each takes a square matrix and a vector of as many indices.
var indexingOps = map[string]func(x, index T) T{
	"Gather":       func(x, index T) T { return ops.Gather(x, 1, ops.Unsqueeze(index, 1)) },
	"Scatter":      func(x, index T) T { return ops.Scatter(x, 0, ops.Unsqueeze(index, 0), x) },
	"ScatterAdd":   func(x, index T) T { return ops.ScatterAdd(x, 1, ops.Unsqueeze(index, 0), x) },
	"IndexSelect":  func(x, index T) T { return ops.IndexSelect(x, 1, index) },
	"IndexAdd":     func(x, index T) T { return ops.IndexAdd(x, 0, index, x) },
	"Embedding":    func(x, index T) T { return ops.Embedding(index, x) },
	"OneHot":       func(x, index T) T { return ops.Mul(x, ops.OneHot(index, indexed)) },
	"CrossEntropy": func(x, index T) T { return ops.CrossEntropy(x, index, ops.Weights(ops.Ones(x.DType(), indexed))) },
	"Smoothed":     func(x, index T) T { return ops.CrossEntropy(x, index, ops.LabelSmoothing(0.1), ops.IgnoreIndex(1)) },
	"NLL":          func(x, index T) T { return ops.NLL(x, index) },
}

// onEachBackend runs a test on the CPU, and with TAPIR_EXHAUSTIVE=1 on each kind of GPU that the machine has.
func onEachBackend(t *testing.T, test func(*testing.T, backends.Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, mustOpen(t, "cpu")) })
	for _, name := range []string{"opencl", "cuda"} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv("TAPIR_EXHAUSTIVE") == "" {
				t.Skip("opt-in: it compiles many kernels; set TAPIR_EXHAUSTIVE=1")
			}
			device, err := backends.Open(name)
			if err != nil {
				t.Skip(err)
			}
			test(t, device)
		})
	}
}

func TestAnIndexIsRefusedIfAndOnlyIfItIsOutOfRange(t *testing.T) {
	t.Run("audited", func(t *testing.T) { checkGivenIndices(t, &auditor{reference.Device{}, t}) })
	onEachBackend(t, checkGivenIndices)
}

func checkGivenIndices(t *testing.T, device backends.Device) {
	wild := rapid.SampledFrom([]int64{-1, indexed, -indexed, 1 << 31, 1 << 32, 1<<32 + 1, 1<<61 + 1, math.MinInt64, math.MaxInt64})
	x := ops.Reshape(ops.Arange(graph.Float64, 0, indexed*indexed, 1), indexed, indexed)
	for name, f := range indexingOps {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			indices := rapid.SliceOfN(rapid.Int64Range(0, indexed-1), indexed, indexed).Draw(t, "indices")
			bad := rapid.Bool().Draw(t, "bad")
			if bad {
				indices[rapid.IntRange(0, indexed-1).Draw(t, "place")] = wild.Draw(t, "index")
			}
			way := rapid.SampledFrom([]string{"known", "computed", "strided", "mapped"}).Draw(t, "way")
			pass := func(tape *graph.Tape) T { // only the gradient is used, so the forward op may be dropped
				var y T
				x, index := tape.Watch(x), graph.New(indices)
				switch way {
				case "computed":
					y = f(x, ops.Neg(tape.Watch(ops.Neg(index))))
				case "strided":
					y = f(x, ops.Select(ops.Stack(1, ops.OnesLike(index), index), 1, 1))
				case "mapped":
					y = autodiff.Vmap(tape, func(xs []T) T { return f(x, xs[0]) }, ops.Stack(0, ops.ZerosLike(index), index))
				default:
					y = f(x, index)
				}
				return autodiff.Grad(ops.Sum(y), x)[0]
			}
			got, err := graph.Run(pass, graph.On(device))
			for _, err := range []error{err, graph.Try(func() { f(x, graph.New(indices)) })} {
				if bad {
					require.ErrorContains(t, err, "out of range")
				} else {
					require.NoError(t, err)
				}
			}
			if !bad {
				want, err := graph.Run(pass, graph.On(reference.Device{}))
				require.NoError(t, err)
				assert.InDeltaSlice(t, elements(want), elements(got), 1e-12)
			}
		}))
	}
}

// These ops compute indices from their data, and so have no check. The reference panics at one that is out of range.
func TestIndicesThatOpsComputeStayInRange(t *testing.T) { onEachBackend(t, checkComputedIndices) }

func checkComputedIndices(t *testing.T, device backends.Device) {
	values := rapid.SampledFrom([]float64{0, 1, 1, 2, -1, 1e-320, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()})
	slope := func(f func(x T) T) func(T) T {
		return func(x T) T { return autodiff.Grad(ops.Sum(f(x)), x)[0] }
	}
	for name, f := range map[string]func(x T) T{
		"Sort":          slope(func(x T) T { y, _ := ops.Sort(x, 0, ops.Ascending); return y }),
		"TopK":          slope(func(x T) T { y, _ := ops.TopK(x, 2, 0, ops.Descending); return y }),
		"MaxWithIndex":  slope(func(x T) T { y, _ := ops.MaxWithIndex(x, 0); return y }),
		"MaxPool":       slope(func(x T) T { return ops.AdaptiveMaxPool(ops.Reshape(x, 1, 1, -1), 4) }),
		"MaskedSelect":  slope(func(x T) T { return ops.MaskedSelect(x, ops.Greater(x, 0)) }),
		"MaskedScatter": slope(func(x T) T { return ops.MaskedScatter(x, ops.Greater(x, 0), ops.Slice(x, 0, 0, 3)) }),
		"ArgMax":        func(x T) T { return ops.IndexSelect(x, 0, ops.ArgMax(x, 0)) },
		"Multinomial":   func(x T) T { return ops.Multinomial(x.Tape(), x, 3, true) },
	} {
		t.Run(name, rapid.MakeCheck(func(rt *rapid.T) {
			x := graph.New(rapid.SliceOfN(values, 7, 7).Draw(rt, "x"))
			var outcomes [2]string
			for i, device := range []backends.Device{device, reference.Device{}} {
				y, err := graph.Run(func(t *graph.Tape) T { return f(t.Watch(x)) }, graph.On(device), graph.WithStream(graph.NewStream(1)))
				if outcomes[i] = fmt.Sprint(y, err); err != nil {
					assert.NotContains(rt, err.Error(), "out of range")
				}
			}
			assert.Equal(rt, outcomes[1], outcomes[0])
		}))
	}
}

func TestASliceStaysInsideItsTensor(t *testing.T) {
	x := ops.Arange(graph.Float64, 0, 5, 1)
	slice := graph.Ops()[slices.IndexFunc(graph.Ops(), func(op *graph.Op) bool { return op.Def().Name == "Slice" })]
	bounds := rapid.OneOf(rapid.IntRange(-7, 7), rapid.Int())
	rapid.Check(t, func(rt *rapid.T) {
		start, end, step := bounds.Draw(rt, "start"), bounds.Draw(rt, "end"), rapid.IntMin(1).Draw(rt, "step")
		place := func(i int) int { // as Python has it
			if i < 0 {
				return max(i+5, 0)
			}
			return min(i, 5)
		}
		want := []float64{}
		for i := place(start); i < place(end); i += min(step, 5) {
			want = append(want, float64(i))
		}
		assert.Equal(rt, want, elements(ops.SliceStep(x, 0, start, end, step)))
		assert.Equal(rt, want, elements(mustRun(t, func(t *graph.Tape) T { return ops.SliceStep(t.Watch(x), 0, start, end, step) })))

		// The bare primitive takes its start as it comes.
		bare := func(x T) T { return slice.Apply([]int{0, 2, 1}, x, graph.Scalar(start)) }
		assert.Equal(rt, 0 <= start && start <= 3, graph.Try(func() { bare(x) }) == nil)
		assert.Subset(rt, elements(x), elements(mustRun(t, func(t *graph.Tape) T { return bare(t.Watch(x)) }, graph.On(mustOpen(t, "cpu")))))
	})
}
