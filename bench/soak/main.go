// Soak trains and runs models of changing shapes, making and dropping them, and fails if the process
// grows. It reads /proc, so it needs Linux.
//
//	go run ./bench/soak [-for 1h] [-every 1m] [-device opencl] [-models 10]
//
// One goroutine works on the CPU and one on an accelerator. The first quarter of the run fills the
// caches, the second sets a plateau, and the last must not be above it. If the accelerator's compiler is too
// slow to fill the caches by then, limit the number of different models.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"sync"
	"time"

	"github.com/tapir/tapir/backends"
	_ "github.com/tapir/tapir/backends/cuda"
	_ "github.com/tapir/tapir/backends/opencl"
	"github.com/tapir/tapir/internal/testdevice"
)

func main() {
	log.SetFlags(0)
	length := flag.Duration("for", time.Hour, "how long to run")
	every := flag.Duration("every", time.Minute, "how often to measure")
	device := flag.String("device", "", "the accelerator (default: one made of the reference backend)")
	variety := flag.Int("models", math.MaxInt, "how many different models to make")
	flag.Parse()
	if *every <= 0 || *length / *every < 4 || *variety < 1 {
		log.Fatal("the run must have a model, and be long enough for four measurements")
	}
	history, err := soak(*device, *variety, int(*length / *every), *every)
	if err == nil {
		err = growth(history)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("flat")
}

// soak works for so many intervals, and prints and returns a sample after each.
func soak(device string, variety, count int, every time.Duration) (history []sample, _ error) {
	host, err := backends.Open("cpu")
	if err != nil {
		return nil, err
	}
	standIn := testdevice.New("accelerator")
	accelerator := &meter{Accelerator: standIn}
	if device != "" {
		opened, err := backends.Open(device)
		if err != nil {
			return nil, err
		}
		if accelerator.Accelerator, _ = opened.(backends.Accelerator); accelerator.Accelerator == nil {
			return nil, fmt.Errorf("%s is not an accelerator", device)
		}
	}
	var made [2]int
	fmt.Printf("%8s %8s %8s%v\n", "time", "on host", "on other", headings())
	for i := range count {
		ctx, cancel := context.WithTimeout(context.Background(), every)
		var workers sync.WaitGroup
		var errs [2]error
		for w, device := range []backends.Device{host, accelerator} {
			workers.Go(func() {
				for ; ctx.Err() == nil && errs[w] == nil; made[w]++ {
					errs[w] = exercise(device, uint64(made[w]%variety))
					standIn.Take() // or its counts would grow
				}
			})
		}
		workers.Wait()
		cancel()
		s, err := measure(standIn.Held(), accelerator.peak)
		if err := errors.Join(errs[0], errs[1], err); err != nil {
			return nil, err
		}
		history, accelerator.peak = append(history, s), accelerator.held
		fmt.Printf("%8v %8d %8d%v\n", time.Duration(i+1)*every, made[0], made[1], s)
	}
	return history, nil
}
