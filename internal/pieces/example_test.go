package pieces_test

import (
	"fmt"
	"sync"

	"github.com/tapir/tapir/internal/pieces"
)

func Example() {
	var mu sync.Mutex
	steps := 3
	list := func() pieces.List { return pieces.List{"steps": pieces.Count(&steps)} }
	saved := pieces.State(&mu, list)
	steps = 9
	commit, err := pieces.Prepare(&mu, list, saved)
	if err != nil {
		panic(err)
	}
	commit()
	fmt.Println(steps)
	// Output: 3
}
