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
	// Body, if set, is sent in place of a [Payload].
	Body     *Template
	AdminURL string
}

// Destination returns the notifier with the events that it takes.
func (n Notifier) Destination(name string) alerting.Destination {
	// Telegram takes twenty messages a minute in a group, and the other chat services more.
	const chatPace = 3 * time.Second
	fingerprint := notify.Fingerprint("webhook", n.URL, n.Header)
	if n.Body != nil {
		fingerprint = notify.Fingerprint("webhook", n.URL, n.Header, n.Body.source) // it often names the channel
	}
	if n.Body != nil && n.Body.isForPeople() {
		return notify.ForPeople(name, n, fingerprint, chatPace)
	}
	return alerting.Destination{
		Name:        name,
		Notifier:    n,
		Fingerprint: fingerprint,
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
	if n.Body != nil {
		return nil, notify.SendOrShorten(notify.Describe(batch, n.AdminURL), "check url and body", func(m notify.Message) error {
			v := values{first: event, isDigest: len(batch) > 1, message: m, adminURL: n.AdminURL}
			return n.post(ctx, event.ID, n.Body.fill(v.get))
		})
	}
	body := notify.Encode(Payload{
		ID:            event.ID,
		Event:         event.Event,
		At:            apijson.Time(event.At),
		Text:          notify.WithUnconfirmed(notify.Headline(event.Incident), event.Incident),
		URL:           notify.IncidentURL(n.AdminURL, event.Incident),
		ScreenshotURL: notify.ScreenshotURL(n.AdminURL, event.Incident),
		Incident:      apijson.FromIncident(event.Incident),
	})
	return nil, n.post(ctx, event.ID, body)
}

func (n Notifier) post(ctx context.Context, id string, body []byte) error {
	header := http.Header{"X-Probe-Delivery": {id}}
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
	return notify.Post(ctx, notify.Request{URL: n.URL, Header: header, Body: body})
}
