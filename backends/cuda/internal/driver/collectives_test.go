//go:build linux && amd64

package driver

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cuda/internal/nv"
	"github.com/tapir/tapir/backends/cuda/internal/standin"
	"github.com/tapir/tapir/backends/internal/gpu"
)

func TestReduceScatterThenAllGatherIsASum(t *testing.T) {
	path := standin.Use(t).Path(t)
	nccl, err := path.NCCL()
	require.NoError(t, err)
	var id nv.UniqueID
	require.NoError(t, nccl.GetUniqueID(&id))
	var ranks sync.WaitGroup
	for rank, terms := range [][]float64{{1, 2, 3, 4}, {10, 20, 30, 40}} {
		d, data := open(t, path, Options{Index: rank}), encode(backends.Float32, terms)
		ranks.Go(func() {
			assert.NoError(t, d.within(func() error {
				var o owner
				all := gpu.Pointer{Memory: gpu.Memory(d.newMemory(&o, len(data)))}
				half := nv.Address(d.newMemory(&o, len(data)/2))
				comm := own(&o, func(c *nv.Comm) error { return nccl.CommInitRank(c, 2, id, int32(rank)) }, nccl.CommDestroy)
				o.do(func() error { return d.Upload(all, data) })
				o.do(func() error {
					return nccl.ReduceScatter(address(all), half, 2, nv.NCCLFloat32, nv.NCCLSum, comm, d.stream)
				})
				o.do(func() error { return nccl.AllGather(half, address(all), 2, nv.NCCLFloat32, comm, d.stream) })
				o.do(func() error { return d.Download(data, all) })
				assert.NoError(t, o.err)
				return o.Close()
			}))
			assert.Equal(t, []float64{11, 22, 33, 44}, decode(backends.Float32, data))
		})
	}
	ranks.Wait()
}
