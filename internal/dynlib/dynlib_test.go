//go:build (linux || darwin) && (amd64 || arm64)

package dynlib_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"

	"github.com/tapir/tapir/internal/dynlib"
)

func ExampleOpen() {
	_, err := dynlib.Open("libNoSuchThing.so", purego.RTLD_NOW)
	fmt.Println(err != nil)
	// Output: true
}

func TestAnErrorNamesItsOwnFile(t *testing.T) {
	var crowd sync.WaitGroup
	for i := range 16 {
		crowd.Go(func() {
			file := fmt.Sprintf("libNoSuchThing%d.so", i)
			for range 500 {
				if _, err := dynlib.Open(file, purego.RTLD_NOW); !assert.ErrorContains(t, err, file) {
					return
				}
			}
		})
	}
	crowd.Wait()
}
