package graph

import (
	"fmt"
	"os"
	"sync"

	"github.com/tapir/tapir/backends"
	_ "github.com/tapir/tapir/backends/cpu"       // the default device
	_ "github.com/tapir/tapir/backends/reference" // and its oracle
	"github.com/tapir/tapir/graph/internal/resident"
	"github.com/tapir/tapir/internal/align"
)

// A place is a device, with what this package keeps for it.
type place struct {
	device backends.Device
	number int            // in places.all
	pool   *resident.Pool // if it is an accelerator
}

var places = struct {
	sync.RWMutex
	of  map[backends.Device]*place
	all []*place // with nil first
}{of: map[backends.Device]*place{nil: nil}, all: []*place{nil}}

// placeOf returns nil for a nil device.
func placeOf(device backends.Device) *place {
	places.RLock()
	p, ok := places.of[device]
	places.RUnlock()
	if ok {
		return p
	}
	places.Lock()
	defer places.Unlock()
	if p = places.of[device]; p == nil {
		p = &place{device: device, number: len(places.all)}
		if a, ok := device.(backends.Accelerator); ok {
			p.pool = resident.NewPool(a)
		}
		places.of[device], places.all = p, append(places.all, p)
	}
	return p
}

func placeNumbered(number int) *place {
	places.RLock()
	defer places.RUnlock()
	return places.all[number]
}

// memory returns the pool of a place, which may be nil. It is nil for the host's memory.
func (p *place) memory() *resident.Pool {
	if p == nil {
		return nil
	}
	return p.pool
}

// placeAmong returns where an op on these operands runs: with the largest that has been placed.
func placeAmong(in []*layout) (p *place) {
	most := -1
	for _, l := range in {
		if l.place != nil && l.len > most {
			p, most = l.place, l.len
		}
	}
	return p
}

var defaultDevice = sync.OnceValues(func() (backends.Device, error) {
	name := os.Getenv("TAPIR_DEVICE")
	if name == "" {
		return hostDevice()
	}
	device, err := backends.Open(name)
	if err != nil {
		return nil, fmt.Errorf("TAPIR_DEVICE: %w", err)
	}
	return device, nil
})

func hostDevice() (backends.Device, error) { return backends.Open("cpu") }

// DefaultDevice returns the device that TAPIR_DEVICE names, or else the CPU.
func DefaultDevice() (backends.Device, error) { return defaultDevice() }

// Device returns the device that x has been placed on, by [Tensor.To] or by being computed from a
// placed tensor. It is nil for any other tensor, which goes wherever it is needed.
func (x Tensor) Device() backends.Device {
	if p := x.described().place; p != nil {
		return p.device
	}
	return nil
}

// To returns x placed on a device, or with nil, unplaced. Gradients flow back to where x is.
//
// An op runs on the device of its largest placed operand, whatever [On] says, and so places its results.
// Elements are copied there when it first needs them. The result does not share memory given to [Wrap].
func (x Tensor) To(device backends.Device) Tensor { return x.usable("To").to(placeOf(device)) }

// Beside returns x on the device of y if both have been placed, and otherwise x.
func (x Tensor) Beside(y Tensor) Tensor {
	if y.layout == nil || y.layout.place != nil { // the rest is apart so that this is inlined
		return x.beside(y)
	}
	return x
}

func (x Tensor) beside(y Tensor) Tensor {
	if to := y.described().place; x.described().place != nil {
		return x.usable("Beside").to(to)
	}
	return x
}

func (x Tensor) to(p *place) Tensor {
	switch {
	case x.layout.place == p:
		return x
	case x.tape != nil:
		return x.recordMove(p, carry)
	case x.data != nil && p != nil && !x.data.suits(p.pool, x.layout.Bytes()):
		x = x.rowMajor("To")
		moved := allocate(x.layout.on(p))
		align.Copy(moved.bytes(), x.bytes())
		return moved
	}
	x.layout = x.layout.on(p)
	return x
}

func (x Tensor) recordMove(p *place, how int) Tensor {
	r := x.tape.enter("To")
	defer r.mu.Unlock()
	return x.tape.pending(r.appendMove(int(x.word), p, how))
}

// appendMove records the move of a value to a place, and returns the index of the result.
func (r *recording) appendMove(index int, p *place, how int) int {
	number := 0
	if p != nil {
		number = p.number
	}
	s := signatureOf(moveOp, []int{number, how}, []Tensor{r.values[index].Tensor}, false)
	if r.follower.On() {
		r.followOp(s)
	}
	r.nodes = append(r.nodes, node{signature: s, operands: len(r.operands), results: len(r.values), site: -1})
	r.operands = append(r.operands, index)
	return r.add(s.out[0])
}

// The ways to move an unplaced value.
const (
	carry = iota // compute it on the pass's device, and copy it
	pull         // compute it where it is going
)

// moveOp has the number of a place, and the way, as its attributes.
var moveOp *Op

func init() {
	moveOp = Register(OpDef{
		Name:      "To",
		Primitive: backends.Reshape,
		Shape:     func(_ []int, in []Type) ([]Type, error) { return in, nil },
		Grad:      func(n Node, _ int, dy []Tensor) Tensor { return dy[0].to(n.In(0).layout.place) },
		moves:     true,
	})
}

// Device returns the device that v has been placed on, or nil.
func (v *Var) Device() backends.Device { return Tensor{layout: v.described("Device")}.Device() }

// MoveTo places v on a device, or with nil, unplaces it. It stays there whatever it is set to or assigned.
// Like [Var.Set], it takes effect at once, so call it between the steps that train v.
func (v *Var) MoveTo(device backends.Device) {
	if p := placeOf(device); v.described("MoveTo").place != p {
		state.set([]*Var{v}, []Tensor{v.Value().to(p)})
	}
}

// accept returns x as a value for v.
func (v *Var) accept(op string, x Tensor) Tensor {
	if p := v.described(op).place; p != nil {
		return x.rowMajor(op).to(p)
	}
	return x.rowMajor(op)
}

// TrimMemory gives an accelerator back the memory that tapir keeps for reuse, for another program
// to have. Tapir does this by itself before it reports that memory has run out.
func TrimMemory(device backends.Device) {
	if pool := placeOf(device).memory(); pool != nil {
		pool.Trim()
	}
}
