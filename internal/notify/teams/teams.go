// Package teams posts incidents as Adaptive Cards to a Microsoft Teams workflow.
package teams

import (
	"context"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

// Notifier posts to one workflow.
type Notifier struct{ URL, AdminURL string }

const (
	pace = 2 * time.Second
	// Teams takes 28 kB after the workflow has expanded the card. A larger one is accepted, and then never shown.
	largestCard  = 20_000
	longestTitle = 400
	longestLink  = 1000
)

// Destination returns the notifier with the events that it takes and the limits on calls to it.
func (n Notifier) Destination(name string) alerting.Destination {
	return notify.ForPeople(name, n, notify.Fingerprint("teams", n.URL, nil), pace)
}

// Notify implements [alerting.Notifier].
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	const advice = `check that webhook_url is that of a workflow which is turned on, with the trigger for Teams webhook requests`
	return nil, notify.SendOrShorten(notify.Describe(batch, n.AdminURL), advice, func(m notify.Message) error {
		return notify.Post(ctx, notify.Request{URL: n.URL, Body: encode(m)})
	})
}

// encode cuts the message until it fits.
func encode(m notify.Message) []byte {
	lines := apijson.Each(m.Lines, notify.Inert)
	for room := largestCard; ; room = room * 3 / 4 {
		m.Lines = notify.Fit(lines, room)
		body := notify.Encode(newRequest(m))
		if expandedSize(body) <= largestCard || room == 0 {
			return body
		}
	}
}

// expandedSize allows for a workflow that writes every character beyond ASCII as an escape.
func expandedSize(body []byte) (size int) {
	for _, r := range string(body) {
		if r < utf8.RuneSelf {
			size++
		} else {
			size += utf16.RuneLen(r) * len(`\u0000`)
		}
	}
	return size
}
