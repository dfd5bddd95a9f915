package data

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"

	"github.com/disintegration/imaging"

	"github.com/tapir/tapir/graph"
)

// Channels says which channels an image is read into, whichever its file has.
type Channels int

// The choices, each equal to its number of channels.
const (
	Gray Channels = 1 // the luma of ITU-R 601
	RGB  Channels = 3
	RGBA Channels = 4
)

// These bound the memory that a file's header can ask for.
const (
	maxPixels        = 1 << 27
	maxPixelsPerByte = 8 * 1032 // one bit each, at deflate's highest ratio
)

// ReadImage reads a PNG or JPEG as float32[channels height width], from 0 to 1. Colours are as stored:
// alpha, gamma and colour profiles do not change them. A JPEG is turned upright as its EXIF orientation says.
// An image may have up to 2²⁷ pixels.
func ReadImage(r io.Reader, channels Channels) (graph.Tensor, error) {
	if channels != Gray && channels != RGB && channels != RGBA {
		return graph.Tensor{}, fmt.Errorf("an image is read into 1, 3 or 4 channels, not %d", channels)
	}
	p, err := decodePicture(r)
	if err != nil {
		return graph.Tensor{}, err
	}
	height, width := p.Bounds().Dy(), p.Bounds().Dx()
	area := height * width
	values := make([]float32, int(channels)*area)
	for i := range area {
		c := p.straight(i%width, i/width)
		if channels == Gray {
			values[i] = float32((299*int(c.R)+587*int(c.G)+114*int(c.B)+500)/1000) / 0xffff
			continue
		}
		for channel, v := range []uint16{c.R, c.G, c.B, c.A}[:channels] {
			values[channel*area+i] = float32(v) / 0xffff
		}
	}
	return graph.Wrap(values, int(channels), height, width), nil
}

// ReadMask reads a PNG of class numbers as int64[height width]. They are the indices of a palette image, or
// else the grey values as stored, at any bit depth. Another colour, or use of an alpha channel, is an error.
func ReadMask(r io.Reader) (graph.Tensor, error) {
	p, err := decodePicture(r)
	if err != nil {
		return graph.Tensor{}, err
	}
	if p.format != "png" {
		return graph.Tensor{}, errors.New("a mask must be a PNG, since JPEG compression changes class numbers")
	}
	bitDepth, hasAlpha := p.file[24], p.file[25]&4 != 0 // from the header, which comes first
	step := uint16(0xffff / (int(1)<<bitDepth - 1))
	height, width := p.Bounds().Dy(), p.Bounds().Dx()
	classes := make([]int64, height*width)
	for i := range classes {
		x, y := i%width, i/width
		if indexed, ok := p.Image.(*image.Paletted); ok {
			classes[i] = int64(indexed.ColorIndexAt(x, y))
			continue
		}
		c := p.straight(x, y)
		if c.R != c.G || c.G != c.B || hasAlpha && c.A != 0xffff {
			return graph.Tensor{}, fmt.Errorf("the mask has the colour (%d, %d, %d) with alpha %d at x=%d, y=%d, "+
				"not a class number; save it as a grey or palette PNG", c.R/step, c.G/step, c.B/step, c.A/step, x, y)
		}
		classes[i] = int64(c.R / step)
	}
	return graph.Wrap(classes, height, width), nil
}

// A picture is a decoded file.
type picture struct {
	image.Image
	format string
	file   []byte
}

func decodePicture(r io.Reader) (p picture, err error) {
	if p.file, err = io.ReadAll(r); err != nil {
		return p, err
	}
	var header image.Config
	if header, p.format, err = image.DecodeConfig(bytes.NewReader(p.file)); err != nil {
		return p, fmt.Errorf("reading a PNG or JPEG: %w", err)
	}
	switch pixels := int64(header.Width) * int64(header.Height); {
	case p.format != "png" && p.format != "jpeg":
		return p, fmt.Errorf("the file is a %s, not a PNG or JPEG", p.format)
	case p.format == "png" && string(p.file[12:16]) != "IHDR": // the decoder allows it
		return p, fmt.Errorf("the PNG starts with a %q chunk, not with its header", p.file[12:16])
	case pixels < 1 || pixels > maxPixels:
		return p, fmt.Errorf("the image claims %dx%d pixels, and must have from 1 to %d", header.Width, header.Height, maxPixels)
	case pixels > maxPixelsPerByte*int64(len(p.file)):
		return p, fmt.Errorf("the image claims %dx%d pixels, more than %d bytes can hold", header.Width, header.Height, len(p.file))
	}
	if p.Image, err = imaging.Decode(bytes.NewReader(p.file), imaging.AutoOrientation(true)); err != nil {
		return p, fmt.Errorf("reading a %s: %w", p.format, err)
	}
	return p, nil
}

// straight returns a pixel's colour, not multiplied by its alpha.
func (p picture) straight(x, y int) color.NRGBA64 {
	switch m := p.Image.(type) {
	case *image.NRGBA:
		return widen(m.NRGBAAt(x, y))
	case *image.NRGBA64:
		return m.NRGBA64At(x, y)
	case *image.Paletted:
		return widen(color.NRGBAModel.Convert(m.At(x, y)).(color.NRGBA))
	case *image.YCbCr:
		c := m.YCbCrAt(x, y)
		r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		return widen(color.NRGBA{R: r, G: g, B: b, A: 0xff})
	case image.RGBA64Image: // the decoders' other types are opaque
		return color.NRGBA64(m.RGBA64At(x, y))
	}
	return color.NRGBA64Model.Convert(p.At(x, y)).(color.NRGBA64)
}

func widen(c color.NRGBA) color.NRGBA64 {
	return color.NRGBA64{R: uint16(c.R) * 0x101, G: uint16(c.G) * 0x101, B: uint16(c.B) * 0x101, A: uint16(c.A) * 0x101}
}
