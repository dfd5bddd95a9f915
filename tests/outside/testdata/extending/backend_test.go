package extending

import (
	"fmt"
	"log"
	"sync/atomic"

	"github.com/tapir/tapir/backends"
	"github.com/tapir/tapir/backends/reference"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/ops"
)

// A Meter is a device that lacks float64, and counts the plans that it runs.
type Meter struct{ Runs atomic.Int64 }

func init() {
	backends.Register("meter", func() (backends.Device, error) { return new(Meter), nil })
}

func (*Meter) Name() string { return "meter" }

func (m *Meter) Compile(p *backends.Program) (backends.Plan, error) {
	for i, node := range p.Nodes {
		if node.DType == backends.Float64 && node.Op != backends.Input {
			return nil, &backends.Unsupported{Node: i, DType: node.DType}
		}
	}
	inner, err := reference.Device{}.Compile(p) // a real device makes its kernels here
	return meteredPlan{m, inner}, err
}

type meteredPlan struct {
	meter *Meter
	inner backends.Plan
}

func (p meteredPlan) Run(inputs, outputs [][]byte) error {
	p.meter.Runs.Add(1)
	return p.inner.Run(inputs, outputs)
}

func ExampleMeter() {
	x := graph.New([]float32{1, 4, 9})
	device, err := backends.Open("meter")
	if err != nil {
		log.Fatal(err)
	}
	y, err := graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Sqrt(t.Watch(x)) }, graph.On(device))
	fmt.Println(y, err, device.(*Meter).Runs.Load())

	_, err = graph.Run(func(t *graph.Tape) graph.Tensor { return ops.Sqrt(t.Watch(graph.New([]float64{4}))) }, graph.On(device))
	fmt.Printf("%.66v\n", err)
	// Output:
	// [1 2 3] <nil> 1
	// Sqrt(float64[1]): device meter does not support this op on float64
}
