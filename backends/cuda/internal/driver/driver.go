package driver

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/tapir/tapir/backends/cuda/internal/nv"
	"github.com/tapir/tapir/backends/internal/gpu"
)

// Options say how to open a GPU.
type Options struct {
	Name    string
	Index   int        // of the GPU, whose primary context is then used
	Context nv.Context // if not zero, another's context to use instead
	TF32    bool       // whether the libraries may round float32 factors to TF32

	LibraryWork int // see [gpu.Info]
}

// A Driver is one GPU.
type Driver struct {
	*Compiler
	*System
	info       gpu.Info
	tf32       bool
	capability int // 90 is sm_90
	context    nv.Context
	primary    owner // of the context, if it is the primary one

	mu       sync.Mutex // held from Enter to Leave
	owned    owner
	stream   nv.Stream
	staging  staging
	clock    clock
	blas     *nv.BLAS
	products nv.BLASHandle
	dnn      dnn
}

// Open returns a GPU.
func (s *System) Open(options Options) (*Driver, error) {
	d := &Driver{System: s, tf32: options.TF32, context: options.Context}
	if d.context == 0 {
		if options.Index >= s.Count {
			return nil, fmt.Errorf("there is no device %s: this machine has %d of its kind", options.Name, s.Count)
		}
		var device nv.Device
		d.primary.do(func() error { return s.cu.DeviceGet(&device, int32(options.Index)) })
		d.context = own(&d.primary, func(c *nv.Context) error { return s.cu.DevicePrimaryCtxRetain(c, device) },
			func(nv.Context) error { return s.cu.DevicePrimaryCtxRelease(device) })
	}
	d.primary.do(func() error { return d.within(func() error { return d.start(options) }) })
	if err := d.primary.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", options.Name, err)
	}
	return d, nil
}

func (d *Driver) start(options Options) error {
	o := &d.owned
	var device nv.Device
	o.do(func() error { return d.cu.CtxGetDevice(&device) })
	attribute := func(a nv.DeviceAttribute) int {
		var value int32
		o.do(func() error { return d.cu.DeviceGetAttribute(&value, a, device) })
		return int(value)
	}
	d.capability = 10*attribute(nv.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
		attribute(nv.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
	d.info = gpu.Info{
		Name: options.Name, Dialect: gpu.CUDA, Float64: true, LibraryWork: options.LibraryWork,
		Units: attribute(nv.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), Threads: attribute(nv.CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
	}
	model := make([]byte, 256)
	o.do(func() error { return d.cu.DeviceGetName(&model[0], int32(len(model)), device) })
	model, _, _ = bytes.Cut(model, []byte{0})

	var nvrtc *nv.NVRTC
	o.do(func() (err error) { nvrtc, d.blas, err = d.toolkit(d.capability); return err })
	o.do(func() (err error) { d.Compiler, err = newCompiler(nvrtc, d.capability); return err })
	if o.err != nil {
		return o.err
	}
	d.info.Identity = fmt.Sprintf("%s, driver %d, %s", model, d.version, d.identity)
	d.stream = d.newStream(o)
	d.products = own(o, d.blas.Create, d.blas.Destroy)
	d.startStaging(o)
	return o.finish()
}

// Close frees what Open made. No queued work may be left.
func (d *Driver) Close() error {
	if err := d.Enter(); err != nil {
		return err
	}
	err := errors.Join(d.dnn.Close(), d.clock.Close(), d.owned.Close())
	d.Leave()
	return errors.Join(err, d.primary.Close())
}

// Info implements [gpu.Driver].
func (d *Driver) Info() gpu.Info { return d.info }

// Enter implements [gpu.Driver]. A context is current on one thread, so the goroutine stays on its thread until Leave.
func (d *Driver) Enter() error {
	d.mu.Lock()
	runtime.LockOSThread()
	err := d.cu.CtxPushCurrent(d.context)
	if err != nil {
		runtime.UnlockOSThread()
		d.mu.Unlock()
	}
	return err
}

// Leave implements [gpu.Driver]. The thread gets back the context that it had.
func (d *Driver) Leave() {
	_ = d.cu.CtxPopCurrent(new(nv.Context)) // it fails only once the context is lost, which every later call reports
	runtime.UnlockOSThread()
	d.mu.Unlock()
}

// within calls f between Enter and Leave.
func (d *Driver) within(f func() error) error {
	if err := d.Enter(); err != nil {
		return err
	}
	defer d.Leave()
	return f()
}

// Load implements [gpu.Driver].
func (d *Driver) Load(binary []byte, names []string) (gpu.Module, []gpu.Kernel, error) {
	var o owner
	module := own(&o, func(m *nv.Module) error { return d.cu.ModuleLoadData(m, unsafe.Pointer(&binary[0])) }, d.cu.ModuleUnload)
	kernels := make([]gpu.Kernel, len(names))
	for i, name := range names {
		o.do(func() error { return d.cu.ModuleGetFunction((*nv.Function)(&kernels[i]), module, name) })
	}
	return gpu.Module(module), kernels, o.finish()
}

// Unload implements [gpu.Driver].
func (d *Driver) Unload(m gpu.Module) error { return d.cu.ModuleUnload(nv.Module(m)) }

// Alloc implements [gpu.Driver].
func (d *Driver) Alloc(bytes int) (gpu.Memory, error) {
	var p nv.Pointer
	err := d.cu.MemAlloc(&p, nv.Size(max(bytes, 1)))
	return gpu.Memory(p), classify(err)
}

// Free implements [gpu.Driver].
func (d *Driver) Free(m gpu.Memory) error { return d.cu.MemFree(nv.Pointer(m)) }

// Copy implements [gpu.Driver].
func (d *Driver) Copy(dst, src gpu.Pointer, bytes int) error {
	return d.cu.MemcpyDtoDAsync(pointer(dst), pointer(src), nv.Size(bytes), d.stream)
}

// Launch implements [gpu.Driver].
func (d *Driver) Launch(k gpu.Kernel, groups, threads int, args []gpu.Pointer) error {
	values, places := make([]nv.Pointer, len(args)), make([]unsafe.Pointer, len(args))
	for i, arg := range args {
		values[i], places[i] = pointer(arg), unsafe.Pointer(&values[i])
	}
	parameters := unsafe.SliceData(places)
	return classify(d.cu.LaunchKernel(nv.Function(k), uint32(groups), 1, 1, uint32(threads), 1, 1, 0, d.stream, parameters, nil))
}

// Wait implements [gpu.Driver].
func (d *Driver) Wait() error { return d.cu.StreamSynchronize(d.stream) }

// Lend calls f while the context is current and the queue is empty, and then waits for the work that f has queued on any stream.
func (d *Driver) Lend(f func() error) error {
	return d.within(func() error {
		if err := d.Wait(); err != nil {
			return err
		}
		err := f()
		defer d.excludeCaptures()()
		return errors.Join(err, d.cu.CtxSynchronize())
	})
}

func pointer(p gpu.Pointer) nv.Pointer { return nv.Pointer(p.Memory) + nv.Pointer(p.Offset) }

func address(p gpu.Pointer) nv.Address { return nv.Address(pointer(p)) }

// follow makes the later work of one stream wait for the work so far of another.
func (d *Driver) follow(later, earlier nv.Stream, through nv.Event) error {
	if err := d.cu.EventRecord(through, earlier); err != nil {
		return err
	}
	return d.cu.StreamWaitEvent(later, through, 0)
}
