// Package screenshot paints over the secrets in a picture of a page. It works on the picture alone, so the page never
// learns what is secret, and has no change to react to.
package screenshot

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"slices"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/redact"
)

const largest = 256 << 10

// The errors are shown in a screenshot's place.
var (
	ErrMoved      = errors.New("the page kept moving, so its secrets could not be masked for certain")
	errUnreadable = errors.New("the browser did not say what is where, so secrets could not be masked")
	errTooLarge   = errors.New("it would be larger than 256 KiB")
)

var paint = image.NewUniform(color.Gray{Y: 0x44})

// Masked returns the picture as a JPEG without secrets.
func Masked(ctx context.Context, p chromium.Picture, known redact.Secrets) ([]byte, error) {
	decoded, err := png.Decode(bytes.NewReader(p.PNG))
	if err != nil {
		return nil, errUnreadable
	}
	screen := decoded.Bounds()
	f := newFinder(known)
	before, errBefore := f.masks(ctx, p.Before, screen)
	after, errAfter := f.masks(ctx, p.After, screen)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return nil, errUnreadable
	}
	if !slices.Equal(before, after) {
		return nil, ErrMoved
	}
	masked := image.NewRGBA(screen)
	draw.Draw(masked, screen, decoded, screen.Min, draw.Src)
	for _, mask := range before {
		draw.Draw(masked, mask, paint, image.Point{}, draw.Src)
	}
	for _, quality := range []int{80, 50, 20} {
		var file bytes.Buffer
		if jpeg.Encode(&file, masked, &jpeg.Options{Quality: quality}) == nil && file.Len() <= largest {
			return bytes.Clone(file.Bytes()), nil
		}
	}
	return nil, errTooLarge
}

// masks returns the parts of the screen that may show a secret.
func (f *finder) masks(ctx context.Context, l chromium.Layout, screen image.Rectangle) (masks []image.Rectangle, err error) {
	view, size := l.Metrics.CSSVisualViewport, l.Metrics.CSSContentSize
	if len(l.Documents) == 0 || view == nil || size == nil || view.Scale <= 0 || size.Width <= 0 || l.Documents[0].ContentWidth <= 0 {
		return nil, errUnreadable
	}
	main := l.Documents[0]
	// A layout is in the pixels of the machine's own display, and a phone shrinks a page that was not made for it.
	inCSS := size.Width / main.ContentWidth
	x := func(at float64) float64 { return ((at-main.ScrollOffsetX)*inCSS - view.OffsetX) * view.Scale }
	y := func(at float64) float64 { return ((at-main.ScrollOffsetY)*inCSS - view.OffsetY) * view.Scale }
	onScreen := func(b box) image.Rectangle {
		const overhang = 3 // of accents, italics and shadows
		corners := image.Rect(int(x(b.x)), int(y(b.y)), int(math.Ceil(x(b.x+b.width))), int(math.Ceil(y(b.y+b.height))))
		return corners.Inset(-overhang).Intersect(screen)
	}
	pieces := piecesOf(l, 0, nil)
	f.markKnown(pieces)
	for i, p := range pieces {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		mask := onScreen(p.box)
		if !mask.Empty() && !slices.Contains(masks, mask) && f.isSecret(pieces, i) {
			masks = append(masks, mask)
		}
	}
	return masks, nil
}
