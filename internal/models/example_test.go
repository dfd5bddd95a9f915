package models_test

import (
	"fmt"

	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/ops"
)

func ExampleGPT_Extend() {
	gpt, tokens := models.NewGPT(5, 8, 4, 2, 2), graph.New([]int{3, 1, 4}, 1, 3)
	caches := gpt.NewCaches(1)
	gap, err := graph.Run(func(t *graph.Tape) graph.Tensor {
		prompt := gpt.Extend(t, ops.Slice(tokens, 1, 0, 2), caches)
		next := gpt.Extend(t, ops.Slice(tokens, 1, 2, 3), caches)
		return ops.Max(ops.Abs(ops.Sub(ops.Concat(1, prompt, next), gpt.Forward(t, tokens))))
	})
	fmt.Println(gap.Item() < 1e-5, caches[0].Len(), err)
	// Output: true 3 <nil>
}
