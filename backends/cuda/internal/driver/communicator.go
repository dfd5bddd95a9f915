package driver

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/cuda/internal/nv"
	"github.com/tapir/tapir/backends/internal/gpu"
)

// pollEvery is how long a wait for a collective sleeps between looks.
const pollEvery = 20 * time.Microsecond

var ncclTypes = map[backends.DType]nv.NCCLType{
	backends.Float32: nv.NCCLFloat32, backends.Float64: nv.NCCLFloat64, backends.Int64: nv.NCCLInt64,
}

// A communicator runs NCCL's collectives on a stream of its own, so that they overlap later kernels.
type communicator struct {
	backends.Communicator // of the hosts
	*Driver
	nccl   *nv.NCCL
	device *gpu.Device
	owned  owner
	comm   nv.Comm // zero once it has been aborted
	side   nv.Stream
	idle   []*transfer

	turn   sync.Mutex // sums may be waited for on several goroutines
	failed error
}

// A transfer is what one collective needs while it is under way.
type transfer struct {
	event  nv.Event
	memory nv.Pointer // for data from the host
	bytes  int
}

// Join does the work of [backends.Joiner], for the device that was made with d.
func (d *Driver) Join(host backends.Communicator, device *gpu.Device) (backends.Communicator, error) {
	nccl, err := d.path.NCCL()
	missing, hostErr := anyRank(host, errors.Is(err, nv.ErrMissing))
	if missing || hostErr != nil {
		return nil, hostErr
	}
	c := &communicator{Communicator: host, Driver: d, nccl: nccl, device: device, owned: owner{err: err}}
	if c.connect(); c.owned.err != nil {
		return nil, errors.Join(fmt.Errorf("%s: starting NCCL: %w", d.info.Name, c.owned.err), c.end(nccl.CommAbort), c.Close())
	}
	return c, nil
}

// connect makes the NCCL communicator, on all ranks or on none.
func (c *communicator) connect() {
	o := &c.owned
	if o.do(c.Enter); o.err == nil {
		defer c.Leave()
	}
	var id nv.UniqueID
	if c.side = c.newStream(o); c.Rank() == 0 {
		o.do(func() error { return c.nccl.GetUniqueID(&id) })
	}
	c.agree() // CommInitRank would wait for ever for a rank that does not call it
	if o.do(func() error { return c.Communicator.Broadcast(id.Internal[:], 0) }); o.err == nil {
		o.err = c.nccl.CommInitRank(&c.comm, int32(c.Size()), id, int32(c.Rank()))
		c.agree()
	}
}

// agree makes a failure to start on one rank a failure on all.
func (c *communicator) agree() {
	failed, err := anyRank(c.Communicator, c.owned.err != nil)
	if failed && err == nil {
		err = errors.New("another rank failed")
	}
	c.owned.do(func() error { return err })
}

func anyRank(host backends.Communicator, yes bool) (bool, error) {
	count := make([]byte, 8)
	if yes {
		binary.NativeEndian.PutUint64(count, 1)
	}
	err := host.Sum(backends.Message{DType: backends.Int64, Len: 1, Host: count})()
	return binary.NativeEndian.Uint64(count) > 0, err
}

func (c *communicator) Sum(m backends.Message) func() error {
	var at gpu.Pointer
	if m.Buffer != nil {
		var err error
		if at, err = c.device.Locate(m.Buffer, m.Offset, m.Len*m.DType.Size()); err != nil {
			return func() error { return c.guard(func() error { return err }) }
		}
	}
	return c.begin(m.Host, at, func(p nv.Address) error {
		return c.nccl.AllReduce(p, p, nv.Size(m.Len), ncclTypes[m.DType], nv.NCCLSum, c.comm, c.side)
	})
}

func (c *communicator) Broadcast(data []byte, root int) error {
	if len(data) == 0 {
		return nil
	}
	return c.begin(data, gpu.Pointer{}, func(p nv.Address) error {
		return c.nccl.Broadcast(p, p, nv.Size(len(data)), nv.NCCLUint8, int32(root), c.comm, c.side)
	})()
}

// begin queues a collective that works in place, on memory of the GPU or, if at is zero, of the host.
//
// Its wait polls, and does not just make the queue wait: a queue that waits for a dead rank can report nothing.
func (c *communicator) begin(host []byte, at gpu.Pointer, collective func(nv.Address) error) (wait func() error) {
	var t *transfer
	staged := at.Memory == 0
	err := c.guard(func() error {
		o := &c.owned
		if t = c.transfer(len(host)); staged {
			at.Memory = gpu.Memory(t.memory)
			o.do(func() error { return c.Upload(at, host) })
		}
		o.do(func() error { return c.follow(c.side, c.stream, t.event) })
		o.do(func() error { return collective(address(at)) })
		o.do(func() error { return c.cu.EventRecord(t.event, c.side) })
		return o.err
	})
	return func() error {
		for done := false; err == nil && !done; {
			err = c.guard(func() (err error) {
				if done, err = c.poll(t); !done || err != nil {
					return err
				}
				if c.idle = append(c.idle, t); staged {
					return c.Download(host, at)
				}
				return nil
			})
			if !done {
				time.Sleep(pollEvery)
			}
		}
		return err
	}
}

// transfer returns an idle transfer with room for some bytes. Sizes are powers of two, so that few are made.
func (c *communicator) transfer(bytes int) *transfer {
	size := 256
	for size < bytes {
		size *= 2
	}
	for i, t := range c.idle {
		if t.bytes == size {
			c.idle = slices.Delete(c.idle, i, i+1)
			return t
		}
	}
	return &transfer{c.newEvent(&c.owned, nv.CU_EVENT_DISABLE_TIMING), c.newMemory(&c.owned, size), size}
}

func (c *communicator) poll(t *transfer) (done bool, err error) {
	err = c.cu.EventQuery(t.event)
	if done = err == nil; !done && nv.Status(err) != nv.CUDA_ERROR_NOT_READY {
		return false, err
	}
	var status nv.NCCLResult
	if err := c.nccl.CommGetAsyncError(c.comm, &status); err != nil || status == 0 {
		return done, err
	}
	return false, fmt.Errorf("a collective failed: %s", c.nccl.GetErrorString(status))
}

// guard calls f within the driver, unless an earlier call has failed. A failure ends all collectives under way.
func (c *communicator) guard(f func() error) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.failed == nil {
		if err := c.within(f); err != nil {
			c.failed = fmt.Errorf("%s: NCCL: %w", c.info.Name, errors.Join(classify(err), c.end(c.nccl.CommAbort)))
		}
	}
	return c.failed
}

// end gives up the NCCL communicator, and waits until nothing uses the memory of its collectives.
func (c *communicator) end(how func(nv.Comm) error) error {
	if c.comm == 0 {
		return nil
	}
	return c.within(func() error {
		err := how(c.comm)
		c.comm = 0
		return errors.Join(err, c.Wait(), c.cu.StreamSynchronize(c.side))
	})
}

func (c *communicator) Close() error {
	c.failed = errors.New("the communicator is closed")
	return errors.Join(c.end(c.nccl.CommDestroy), c.within(c.owned.Close))
}
