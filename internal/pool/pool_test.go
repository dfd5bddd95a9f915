package pool_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/internal/pool"
)

func ExamplePool() {
	var buffers pool.Pool[[]byte]
	buffer := buffers.Get()
	*buffer = make([]byte, 1024)
	buffers.Put(buffer)
	fmt.Println(len(*buffers.Get()), len(*buffers.Get()))
	// Output: 1024 0
}

func TestOnlyIdleValuesAreDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock is simulated
		var p pool.Pool[int]
		idle, busy := p.Get(), p.Get()
		p.Put(idle)
		p.Put(busy)
		for range 20 {
			time.Sleep(700 * time.Millisecond)
			assert.Same(t, busy, p.Get())
			p.Put(busy)
		}
		assert.Same(t, busy, p.Get())
		assert.NotSame(t, idle, p.Get())

		p.Put(busy)
		time.Sleep(time.Minute)
		assert.NotSame(t, busy, p.Get())
	})
}
