// Package webhook posts each event of an incident as signed JSON.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

// Notifier posts to one URL. Without a Secret it does not sign.
type Notifier struct {
	URL, Secret string
	Header      http.Header
	AdminURL    string
}

// Destination returns the notifier with the events that it takes.
func (n Notifier) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name:        name,
		Notifier:    n,
		Fingerprint: notify.Fingerprint("webhook", n.URL, n.Header),
		Events:      []alerting.Event{alerting.Escalated, alerting.Changed, alerting.Explained, alerting.Reminder, alerting.Acknowledged},
	}
}

// Payload is the body of a request. ID stays the same when a delivery is repeated.
type Payload struct {
	ID       string           `json:"id"`
	Event    alerting.Event   `json:"event"`
	At       time.Time        `json:"at"`
	Text     string           `json:"text"`
	URL      string           `json:"url,omitempty"`
	Incident apijson.Incident `json:"incident"`
	// ScreenshotURL links to a failing run that has a screenshot.
	ScreenshotURL string `json:"screenshot_url,omitempty"`
}

// Notify implements [alerting.Notifier].
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	event := batch[0]
	body := notify.Encode(Payload{
		ID:            event.ID,
		Event:         event.Event,
		At:            apijson.Time(event.At),
		Text:          notify.WithUnconfirmed(notify.Headline(event.Incident), event.Incident),
		URL:           notify.IncidentURL(n.AdminURL, event.Incident),
		ScreenshotURL: notify.ScreenshotURL(n.AdminURL, event.Incident),
		Incident:      apijson.FromIncident(event.Incident),
	})
	header := http.Header{"X-Probe-Delivery": {event.ID}}
	for name, values := range n.Header {
		header[name] = values
	}
	if n.Secret != "" {
		// The time of sending is signed too, so that a receiver can refuse a replay.
		timestamp := strconv.FormatInt(time.Now().Unix(), 10)
		mac := hmac.New(sha256.New, []byte(n.Secret))
		mac.Write([]byte(timestamp + "."))
		mac.Write(body)
		header.Set("X-Probe-Timestamp", timestamp)
		header.Set("X-Probe-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	return nil, notify.Post(ctx, notify.Request{URL: n.URL, Header: header, Body: body})
}
