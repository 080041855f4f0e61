package chromium

import (
	"context"
	"errors"
	"regexp"

	"github.com/chromedp/cdproto/emulation"
)

// Viewport is the size of a screen, in CSS pixels.
type Viewport struct {
	Width, Height int64
	IsPhone       bool
}

// SetViewport also makes a phone tell servers that it is one.
func (t *Tab) SetViewport(ctx context.Context, v Viewport) error {
	userAgent := t.userAgent
	if v.IsPhone {
		system := regexp.MustCompile(`^(\S+) \(.*?\)(.*) Safari/`)
		userAgent = system.ReplaceAllString(userAgent, "$1 (Linux; Android 10; K)$2 Mobile Safari/")
	}
	return errors.Join(
		do(ctx, t.session, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
			Width: v.Width, Height: v.Height, DeviceScaleFactor: 1, Mobile: v.IsPhone,
		}),
		do(ctx, t.session, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: v.IsPhone}),
		do(ctx, t.session, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: userAgent}),
	)
}
