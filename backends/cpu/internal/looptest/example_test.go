package looptest_test

import (
	"fmt"

	"github.com/tapir/tapir/backends/cpu/internal/looptest"
)

func ExampleEach() {
	index := []int{0, 7, 0}
	looptest.Each([]int{2, 9, 2}, []int{0, 2}, index, func() { fmt.Print(index) })
	// Output: [0 7 0][0 7 1][1 7 0][1 7 1]
}
