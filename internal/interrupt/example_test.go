package interrupt_test

import (
	"context"
	"fmt"

	"github.com/tapir/tapir/internal/interrupt"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	stop := interrupt.Signal(ctx.Done())
	fmt.Println(stop.Due())
	cancel()
	fmt.Println(stop.Due())
	// Output:
	// false
	// true
}
