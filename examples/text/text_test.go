package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tapir/tapir/checkpoint"
	"github.com/tapir/tapir/examples/internal/session"
	"github.com/tapir/tapir/graph"
	"github.com/tapir/tapir/internal/models"
	"github.com/tapir/tapir/optim"
)

func writeText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "text.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestLearnsToRepeat(t *testing.T) {
	const word = "tapír "
	recipes["small gpt"] = func(n int) recipe { return recipe{models.NewGPT(n, 8, 16, 2, 1), optim.NewAdamW, 4, 8} }
	recipes["small lstm"] = func(n int) recipe { return recipe{models.NewCharLSTM(n, 8, 16), optim.NewAdam, 4, 8} }
	*file, *steps, *rate, *length, *temperature = writeText(t, strings.Repeat(word, 50)), 40, 0.03, 5, 0.1
	for _, *kind = range []string{"small gpt", "small lstm"} {
		graph.Seed(1)
		s := session.Session{Out: t.TempDir()}
		require.NoError(t, run(t.Context(), s))

		letters := alphabetOf([]rune(word))
		r := recipes[*kind](len(letters))
		require.NoError(t, checkpoint.Load(s.Path("checkpoint.safetensors"), r.model))
		start, err := letters.encode([]rune("ta"))
		require.NoError(t, err)
		sample, err := r.sample(start, 16)
		require.NoError(t, err)
		assert.Equal(t, strings.Repeat(word, 3), letters.decode(sample), *kind)
	}
}

func TestTextsThatAreTooShort(t *testing.T) {
	*kind = "lstm"
	for text, want := range map[string]string{"": "is empty", "short": "has 5 characters"} {
		*file = writeText(t, text)
		assert.ErrorContains(t, run(t.Context(), session.Session{Out: t.TempDir()}), want)
	}
}
