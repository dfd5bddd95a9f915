package workloads_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/tapir/tapir/bench/internal/workloads"
)

func Example() {
	w, err := workloads.Find("tiny")
	if err != nil {
		log.Fatal(err)
	}
	random := rand.New(rand.NewPCG(0, 0))
	x, y := w.Input.Random(random), w.Target.Random(random)
	train := w.Trainer(w.NewModel())
	before, _ := train(x, y)
	after, err := train(x, y)
	fmt.Println(after < before, err)
	// Output: true <nil>
}
