package convert_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/convert"
)

func ExampleTo() {
	_, err := convert.To("bias", graph.New([]float32{1, 1e5}), graph.Float16)
	fmt.Println(err)
	// Output: tensor "bias" has values that are too large for float16
}
