package align

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/internal/pool"
)

// A process that asks for more memory than there is gets no error: the runtime or the system ends it.
// So each time that blocks add up to checkEvery, the next must be seen to fit beside all that the process holds.
const (
	minCounted = 4 << 10
	checkEvery = 8 << 20
)

var (
	unchecked atomic.Int64
	admitting sync.Mutex // makes a check and its allocation one
	// limit is what the process may hold. It leaves a sixteenth for the system and for what is not checked.
	limit = sync.OnceValue(func() *atomic.Uint64 {
		least := uint64(math.MaxInt)
		if runtime.GOARCH == "wasm" { // whose addresses have 32 bits
			least = math.MaxUint32
		}
		for _, source := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
			if n, err := source(); err == nil {
				least = min(least, n)
			}
		}
		l := new(atomic.Uint64)
		l.Store(least - least/16)
		return l
	})
)

// Check returns an error if n bytes could never be had: they are more than the machine has, or than
// the process's control group allows.
func Check(n int) error {
	if n > checkEvery && uint64(n) > limit().Load() {
		return shortage(n, 0)
	}
	return nil
}

// Allocate is like [Bytes], but returns an error if there is no room for the bytes.
func Allocate(n int) ([]byte, error) { return admit(n, Bytes) }

// Make is like make, but returns an error if there is no room for the elements.
func Make[T any](n int) ([]T, error) {
	size := int(reflect.TypeFor[T]().Size())
	return admit(min(n, math.MaxInt/size)*size, func(int) []T { return make([]T, n) })
}

// admit calls allocate with n, if there is room for so many bytes.
func admit[T any](n int, allocate func(int) []T) ([]T, error) {
	if n < minCounted || unchecked.Add(int64(min(n, checkEvery))) < checkEvery {
		return allocate(n), nil
	}
	if err := Check(n); err != nil {
		return nil, err
	}
	admitting.Lock()
	defer admitting.Unlock()
	if held()+uint64(n) > limit().Load() {
		pool.Drain()
		debug.FreeOSMemory()
		if held := held(); held+uint64(n) > limit().Load() {
			return nil, shortage(n, held)
		}
	}
	unchecked.Store(0)
	return allocate(n), nil
}

var usage = []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}

// held returns how much memory Go has from the system. The caller holds admitting.
func held() uint64 {
	metrics.Read(usage)
	return usage[0].Value.Uint64() - usage[1].Value.Uint64()
}

func shortage(n int, held uint64) error {
	room := limit().Load()
	return fmt.Errorf("%w: it needs %.3g GB, and the machine has %.3g GB to spare", backends.ErrOutOfMemory, float64(n)/1e9, float64(room-min(held, room))/1e9)
}

// LeaveRoom is for tests. It lowers the limit to n bytes more than the process holds, until restore is called.
func LeaveRoom(n int) (restore func()) {
	admitting.Lock()
	defer admitting.Unlock()
	pool.Drain()
	debug.FreeOSMemory()
	usual := limit().Swap(held() + uint64(n))
	return func() { limit().Store(usual) }
}
