// Package heartbeat calls a URL while probe is at work, so that silence at that URL means a dead probe.
package heartbeat

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/probe/probe/internal/outbound"
)

// Heartbeat calls URL at an interval.
type Heartbeat struct {
	URL   string
	Every time.Duration
	// AtWork says whether a beat would be true.
	AtWork  func() bool
	OnError func(error)
}

// Run beats until ctx ends.
func (h Heartbeat) Run(ctx context.Context) {
	soon := min(h.Every, time.Second)
	retry := min(h.Every, 10*time.Second)
	wait := soon
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if !h.AtWork() {
			wait = soon
			continue
		}
		wait = h.Every
		if err := ping(ctx, h.URL); err != nil && ctx.Err() == nil {
			wait = retry
			h.OnError(err)
		}
	}
}

func ping(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	res, err := outbound.Get(ctx, url, nil, "*/*")
	if err != nil {
		return err
	}
	_ = res.Body.Close()
	if res.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("status %d", res.StatusCode)
	}
	return nil
}
