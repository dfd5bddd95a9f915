package digits_test

import (
	"fmt"

	"github.com/tapir/tapir/examples/internal/digits"
)

func ExampleLoad() {
	training, _, err := digits.Load("")
	fmt.Println(len(training.Pixels(0)), training.Labels.DType(), err)
	// Output: 784 uint8 <nil>
}
