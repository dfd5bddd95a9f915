//go:build linux && amd64

package driver

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends/cuda/internal/nv"
	"github.com/tapir/tapir/backends/cuda/internal/standin"
	"github.com/tapir/tapir/backends/internal/gpu"
)

// exercise uses every part of a driver, stops at the first error, and frees all that it got.
func exercise(d *Driver) error {
	var o owner
	var binary []byte
	var kernels []gpu.Kernel
	o.do(func() (err error) { binary, err = d.Compile(increment); return err })
	own(&o, func(m *gpu.Module) (err error) { *m, kernels, err = d.Load(binary, []string{"increment"}); return err }, d.Unload)
	args := make([]gpu.Pointer, 5)
	for i := range args {
		args[i].Memory = own(&o, func(m *gpu.Memory) (err error) { *m, err = d.Alloc(slotBytes + 1); return err }, d.Free)
	}
	product, gradient := someProduct, someConvolution
	product.Bias, product.A.Transposed, product.B.Transposed, gradient.WeightGradient = true, true, true, true
	product.M, product.N, gradient.In, gradient.Out = 2, 2, 2, 2
	forward := gradient
	forward.WeightGradient = false
	for _, prepare := range []func() (gpu.Routine, int, error){
		func() (gpu.Routine, int, error) { return d.MatMul(product) },
		func() (gpu.Routine, int, error) { return d.Convolution(forward) },
		func() (gpu.Routine, int, error) { return d.Convolution(gradient) },
		func() (gpu.Routine, int, error) {
			r, err := d.Record(func() error { return d.Launch(kernels[0], 1, 64, args[:1]) })
			return r, 0, err
		},
	} {
		r := own(&o, func(r *gpu.Routine) (err error) { *r, _, err = prepare(); return err }, gpu.Routine.Close)
		o.do(d.Mark)
		o.do(func() error { return r.Run(args) })
	}
	data := make([]byte, slotBytes+1)
	o.do(func() error { return d.Upload(args[0], data) })
	o.do(func() error { return d.Download(data[:1], args[0]) })
	o.do(func() error { _, err := d.Marks(); return err })
	return errors.Join(o.err, d.Wait(), o.Close())
}

func TestEveryCallCanFail(t *testing.T) {
	s := standin.Use(t)
	path, live, failed := s.Path(t), s.Get("live"), map[string]bool{}
	for call := 1; ; call++ {
		s.Set(t, "fail in", call)
		d, err := tryOpen(path, Options{})
		if err == nil {
			if err = d.within(func() error { return exercise(d) }); err != nil {
				require.NoError(t, d.within(func() error { return exercise(d) }), "after %v", err)
			}
			closing := d.Close()
			if failure, ok := errors.AsType[*nv.Error](closing); ok && failure.Call == "cuCtxPushCurrent_v2" {
				require.NoError(t, d.Close())
			}
			err = errors.Join(err, closing)
		}
		name := s.Injected()
		require.Empty(t, s.Complaints(), "call %d, %s", call, name)
		require.Equal(t, live, s.Get("live"), "after call %d, %s", call, name)
		if name == "" {
			require.NoError(t, err)
			break
		}
		require.ErrorContains(t, err, name+": injected", "call %d", call)
		failed[name] = true
	}
	assert.Greater(t, len(failed), 70)
}
