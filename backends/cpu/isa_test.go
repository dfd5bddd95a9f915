package cpu

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/backends/cpu/internal/jit"
)

func TestNEONIsTheDefaultOnARM64AndAnErrorElsewhere(t *testing.T) {
	t.Setenv("TAPIR_ISA", "neon")
	chosen, err := fromEnvironment()
	if runtime.GOARCH != "arm64" || !jit.Available() {
		assert.ErrorContains(t, err, `TAPIR_ISA: instruction set "neon" cannot be used`)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, "neon", chosen.isa.String())
	best, err := open("")
	require.NoError(t, err)
	assert.Equal(t, chosen, best)
	_, err = open("avx2")
	assert.ErrorContains(t, err, "has [none neon]")
}
