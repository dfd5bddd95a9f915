package timing_test

import "github.com/tapir/tapir/bench/peers/timing"

func ExamplePrint() {
	timing.Print("idle", nil, "tiny", func(int) (loss float32, err error) { return 0, nil })
}
