//go:build linux && amd64

package driver

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cuda/internal/nv"
	"github.com/tapir/tapir/backends/cuda/internal/standin"
	"github.com/tapir/tapir/backends/internal/gpu"
)

const increment = `extern "C" __global__ void __launch_bounds__(64) increment(char* p) { p[blockIdx.x * 64 + threadIdx.x]++; }`

func tryOpen(path nv.Path, options Options) (*Driver, error) {
	system, err := Start(path)
	if err != nil {
		return nil, err
	}
	return system.Open(options)
}

func open(t *testing.T, path nv.Path, options Options) *Driver {
	d, err := tryOpen(path, options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

// enter returns a driver that the test's goroutine has entered.
func enter(t *testing.T, path nv.Path, options Options) *Driver {
	d := open(t, path, options)
	require.NoError(t, d.Enter())
	t.Cleanup(d.Leave)
	return d
}

// put returns memory with some data, at an offset.
func put(t *testing.T, d *Driver, offset int, data []byte) gpu.Pointer {
	memory, err := d.Alloc(offset + len(data))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Wait()); assert.NoError(t, d.Free(memory)) })
	at := gpu.Pointer{Memory: memory, Offset: offset}
	require.NoError(t, d.Upload(at, data))
	return at
}

func get(t *testing.T, d *Driver, at gpu.Pointer, n int) []byte {
	data := make([]byte, n)
	require.NoError(t, d.Download(data, at))
	return data
}

func loadIncrement(t *testing.T, d *Driver) gpu.Kernel {
	binary, err := d.Compile(increment)
	require.NoError(t, err)
	module, kernels, err := d.Load(binary, []string{"increment"})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Wait()); assert.NoError(t, d.Unload(module)) })
	return kernels[0]
}

func TestUploadsKeepTheirOrderAndTheirData(t *testing.T) {
	d := enter(t, standin.OrGPU(t), Options{})
	const size = 2*slotBytes + 77
	random, at, data := rand.NewChaCha8([32]byte{}), put(t, d, 3, make([]byte, size)), make([]byte, size)
	var copies []gpu.Pointer
	var wants [][]byte
	sizes := []int{1, overlapBytes, size, overlapBytes - 1, slotBytes, 300, size, slotBytes - 1, overlapBytes, size}
	for _, n := range sizes {
		copies = append(copies, put(t, d, 0, make([]byte, n)))
	}
	for i, n := range sizes { // twice round the ring, with nothing waited for
		_, _ = random.Read(data[:n])
		wants = append(wants, bytes.Clone(data[:n]))
		require.NoError(t, d.Upload(at, data[:n]))
		require.NoError(t, d.Copy(copies[i], at, n))
	}
	for i, want := range wants {
		assert.True(t, bytes.Equal(want, get(t, d, copies[i], len(want))), "upload %d", i)
	}
}

func TestALargeUploadDoesNotWaitForKernels(t *testing.T) {
	d := enter(t, standin.Use(t).Path(t), Options{})
	kernel, counter, data := loadIncrement(t, d), put(t, d, 0, make([]byte, 64)), bytes.Repeat([]byte{7}, overlapBytes)
	require.NoError(t, d.Mark())
	require.NoError(t, d.Launch(kernel, 1, 64, []gpu.Pointer{counter}))
	put(t, d, 0, data)
	require.NoError(t, d.cu.StreamSynchronize(d.staging.stream))
	assert.NoError(t, d.cu.EventQuery(d.staging.arrived))
	var milliseconds float32
	assert.Error(t, d.cu.EventElapsedTime(&milliseconds, d.clock.events[0], d.clock.events[0]), "the queue has not even started")
	assert.Contains(t, standin.Use(t).Complaints(), "done >= e->mark")
}

func TestARecordingRunsOnlyWhenAsked(t *testing.T) {
	d := enter(t, standin.OrGPU(t), Options{})
	kernel, a, b := loadIncrement(t, d), put(t, d, 0, make([]byte, 128)), put(t, d, 0, make([]byte, 128))
	r, err := d.Record(func() error {
		require.NoError(t, d.Launch(kernel, 2, 64, []gpu.Pointer{a}))
		return d.Copy(b, a, 128)
	})
	require.NoError(t, err)
	for runs := range byte(3) {
		assert.Equal(t, bytes.Repeat([]byte{runs}, 128), get(t, d, b, 128))
		require.NoError(t, r.Run(nil))
	}
	require.NoError(t, d.Wait())
	require.NoError(t, r.Close())

	_, err = d.Record(func() error { return assert.AnError })
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, []byte{3}, get(t, d, b, 1), "the capture has ended")
}

func TestMarksTimeTheWorkBetweenThem(t *testing.T) {
	d := enter(t, standin.Use(t).Path(t), Options{})
	kernel, at := loadIncrement(t, d), put(t, d, 0, make([]byte, 64))
	for range 2 {
		for launches := range 3 {
			for range launches {
				require.NoError(t, d.Launch(kernel, 1, 64, []gpu.Pointer{at}))
			}
			require.NoError(t, d.Mark())
		}
		times, err := d.Marks()
		require.NoError(t, err)
		assert.Equal(t, []time.Duration{0, 250 * time.Microsecond, 750 * time.Microsecond}, times)
	}
}

func TestContextsFollowGoroutines(t *testing.T) {
	s := standin.Use(t)
	path, before := s.Path(t), s.Get("pushed")
	var all sync.WaitGroup
	for index := range 2 {
		d := open(t, path, Options{Index: index})
		for n := range byte(4) {
			all.Go(func() {
				for range 20 {
					assert.NoError(t, d.within(func() error {
						memory, err := d.Alloc(1)
						assert.NoError(t, err)
						time.Sleep(time.Microsecond) // after which a goroutine that is not locked may be on another thread
						assert.NoError(t, d.Upload(gpu.Pointer{Memory: memory}, []byte{n}))
						runtime.Gosched()
						assert.Equal(t, []byte{n}, get(t, d, gpu.Pointer{Memory: memory}, 1))
						return d.Free(memory)
					}))
				}
			})
		}
	}
	all.Wait()
	assert.Equal(t, before, s.Get("pushed"))
}

func TestRunningOutOfMemoryIsSurvived(t *testing.T) {
	d := enter(t, standin.OrGPU(t), Options{})
	_, err := d.Alloc(1 << 44)
	require.ErrorIs(t, err, backends.ErrOutOfMemory)
	assert.Equal(t, []byte{5}, get(t, d, put(t, d, 0, []byte{5}), 1))
}

func TestErrorsSayWhatToInstall(t *testing.T) {
	s, all := standin.Use(t), []string{standin.Driver, standin.NVRTC, standin.BLAS}
	for _, c := range []struct {
		files   []string
		setting string
		value   int
		want    string
	}{
		{all[1:], "devices", 2, `libcuda.so.1 was not found: install NVIDIA's driver`},
		{all, "devices", 0, `finds no GPU`},
		{all, "devices", 1, `there is no device gpu: this machine has 1`},
		{all, "version", 11080, `for CUDA 11: install NVIDIA's driver, version 525`},
		{all[:1], "version", 13010, `(?s)install the CUDA 13 toolkit.*TAPIR_CUDA_PATH.*libnvrtc.so.13.*libnvrtc.so.12`},
		{all[:2], "version", 14000, `(?s)install the CUDA 13 toolkit.*libcublasLt.so.13 was not found`},
		{all, "version", 12090, `(?s)install the CUDA 12 toolkit.*libnvrtc.so.12 was not found$`},
		{all, "capability", 70, `install the CUDA 12 toolkit`},
		{append(all[:1:1], "libnvrtc.so.12", "libcublasLt.so.12"), "capability", 70, `the GPU is sm_70, and NVRTC 13.0 needs sm_75`},
	} {
		t.Run(c.want, func(t *testing.T) {
			s.Set(t, c.setting, c.value)
			_, err := tryOpen(s.Path(t, c.files...), Options{Name: "gpu", Index: 1})
			require.Error(t, err)
			assert.Regexp(t, c.want, err.Error())
		})
	}
}

func TestAGPUNewerThanNVRTCGetsPTX(t *testing.T) {
	s := standin.Use(t)
	s.Set(t, "capability", 120)
	d, before := enter(t, s.Path(t, standin.Driver, "libnvrtc.so.12", "libcublasLt.so.12"), Options{}), s.Get("nvrtcGetPTX")
	loadIncrement(t, d)
	assert.Equal(t, before+1, s.Get("nvrtcGetPTX"))
}

func TestTheRealNVRTC(t *testing.T) {
	for i, root := range standin.Toolkits(t) {
		nvrtc, err := nv.Path{filepath.Join(root, "lib")}.NVRTC(newestCUDA - i)
		require.NoError(t, err)
		for capability, want := range map[int]string{80: "^\x7fELF", 90: "^\x7fELF", 990: `(?s)\.target sm_\d+.*\.entry increment.*\x00$`} {
			c, err := newCompiler(nvrtc, capability)
			require.NoError(t, err)
			binary, err := c.Compile(increment)
			require.NoError(t, err)
			assert.Regexp(t, want, string(binary))
			_, err = c.Compile("nonsense;")
			assert.ErrorContains(t, err, "NVRTC_ERROR_COMPILATION (6)\ntapir.cu(1): error")
		}
	}
}

func TestLendingWaitsForACaptureInTheSameContext(t *testing.T) {
	path := standin.OrGPU(t)
	lender, d := open(t, path, Options{TF32: true}), enter(t, path, Options{})
	from, to, lent := put(t, d, 0, []byte{1}), put(t, d, 0, []byte{0}), make(chan error, 1)
	recording, err := d.Record(func() error {
		inside := make(chan struct{})
		go func() { lent <- lender.Lend(func() error { close(inside); return nil }) }()
		<-inside
		time.Sleep(20 * time.Millisecond) // its chance to go too early
		return d.Copy(to, from, 1)
	})
	require.NoError(t, err)
	assert.NoError(t, <-lent)
	assert.NoError(t, recording.Close())
}
