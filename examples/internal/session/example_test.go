package session_test

import (
	"context"
	"image"

	"github.com/tapir/tapir/examples/internal/session"
)

func ExampleMain() {
	session.Main("blank", func(_ context.Context, s session.Session) error {
		return s.WritePNG("blank.png", image.NewGray(image.Rect(0, 0, 28, 28)))
	})
}
