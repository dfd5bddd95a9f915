package driver_test

import (
	"fmt"
	"log"

	"github.com/tapir/tapir/backends/cuda/internal/driver"
	"github.com/tapir/tapir/backends/cuda/internal/nv"
)

func ExampleStart() {
	system, err := driver.Start(nv.DefaultPath())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(system.Count, "GPUs")
}
