package resident

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/tapir/tapir/internal/align"
)

// Copies are the places that hold one stretch of data. Each is made when it is first needed, and all
// are dropped when the data is written again, so none is ever stale. Any goroutine may use them.
type Copies struct {
	home     *Pool // where the data is written, or nil for the host
	size     int
	self     weak.Pointer[Copies]
	volatile atomic.Bool

	mu       sync.Mutex
	host     []byte
	blocks   []*Block // of which a pool may have taken some back
	uploaded bool
}

// OnHost returns the copies of data that is in host memory.
func OnHost(data []byte) *Copies {
	c := OnDevice(nil, len(data))
	c.host = data
	return c
}

// OnDevice returns the copies of data that a device has yet to write: see [Copies.Write].
func OnDevice(home *Pool, size int) *Copies {
	c := &Copies{home: home, size: size}
	c.self = weak.Make(c)
	return c
}

// Home returns the pool that the data was written in, or nil for the host.
func (c *Copies) Home() *Pool { return c.home }

// Volatile reports whether [Copies.Expose] has been called.
func (c *Copies) Volatile() bool { return c.volatile.Load() }

// Expose says that the host's copy, which must exist, may change at any time. From then on the others
// cannot be trusted, and a plan must [Upload] what it reads.
func (c *Copies) Expose() {
	c.volatile.Store(true)
	c.Release()
}

// Write returns the block at home, for the caller to fill and then call Done on. It drops all other copies.
func (c *Copies) Write() (*Block, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.use(c.home)
	c.host = nil
	c.release()
	if b == nil {
		var err error
		if b, err = c.home.take(c.size, 0); err != nil {
			return nil, err
		}
	}
	c.adopt(b, original)
	return b, nil
}

// Host returns the data in host memory.
func (c *Copies) Host() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.onHost()
}

func (c *Copies) onHost() ([]byte, error) {
	if c.host != nil || c.home == nil {
		return c.host, nil
	}
	data, err := align.Allocate(c.size)
	if err != nil {
		return nil, err
	}
	b := c.use(c.home)
	defer b.Done()
	if c.size > 0 {
		if err := b.Download(0, data); err != nil {
			return nil, fmt.Errorf("copying from %s: %w", c.home.device.Name(), err)
		}
	}
	c.host = data
	return data, nil
}

// Read returns a block of a pool, and where in it the n bytes at an offset in the data are. The caller calls
// Done on it. lasting says that the data will be wanted there again.
func (c *Copies) Read(p *Pool, offset, n int, lasting bool) (b *Block, at int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b = c.use(p); b != nil {
		return b, offset, nil
	}
	data, err := c.onHost()
	if err != nil {
		return nil, 0, err
	}
	if n < c.size/2 && !lasting { // such as a batch that is a view of a whole data set
		b, err = Upload(p, data[offset:][:n])
		return b, 0, err
	}
	if b, err = Upload(p, data); err != nil {
		return nil, 0, err
	}
	if lasting || c.uploaded {
		c.adopt(b, mirror)
	} else {
		c.adopt(b, trial)
	}
	c.uploaded = true
	return b, offset, nil
}

// Upload returns a block with a copy of data, for the caller to use and then call Done on.
func Upload(p *Pool, data []byte) (*Block, error) {
	b, err := p.takeForUpload(len(data))
	if err != nil || len(data) == 0 {
		return b, err
	}
	if err := b.Upload(0, data); err != nil {
		b.Done()
		return nil, err
	}
	return b, nil
}

// Outside reports whether the data takes the memory of any pool but p, which may be nil.
func (c *Copies) Outside(p *Pool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.blocks, func(b *Block) bool { return b.pool != p })
}

// Release gives the blocks back to their pools. Unless the host has the data, it cannot be read again.
func (c *Copies) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release()
}

func (c *Copies) release() {
	for _, b := range c.blocks {
		b.pool.mu.Lock()
		if b.owner == c.self {
			b.disown()
		}
		b.pool.mu.Unlock()
	}
	c.blocks = c.blocks[:0]
}

// use returns the block that holds the data in a pool, with one more user, or nil.
func (c *Copies) use(p *Pool) *Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.blocks = slices.DeleteFunc(c.blocks, func(b *Block) bool { return b.pool == p && b.owner != c.self })
	for _, b := range c.blocks {
		if b.pool == p {
			if b.users++; b.role == trial {
				b.own(c.self, mirror)
			}
			return b
		}
	}
	return nil
}

func (c *Copies) adopt(b *Block, r role) {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	b.own(c.self, r)
	c.blocks = append(c.blocks, b)
}
