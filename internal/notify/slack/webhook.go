// Package slack tells Slack of incidents, by bot token or by incoming webhook, and takes its button clicks.
package slack

import (
	"context"
	"errors"
	"fmt"
	"time"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/notify"
)

const (
	// Slack takes a post a second in a channel, and fifty edits a minute.
	pace         = 1200 * time.Millisecond
	longestBatch = 50
)

// Webhook posts to an incoming webhook, which can neither edit nor start a thread.
type Webhook struct {
	URL      string
	AdminURL string
}

// Destination returns the notifier with the events that it takes and the limits on calls to it.
func (w Webhook) Destination(name string) alerting.Destination {
	return notify.ForPeople(name, w, notify.Fingerprint("slack webhook", w.URL, nil), pace)
}

// Notify implements [alerting.Notifier].
func (w Webhook) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	m := layout{adminURL: w.AdminURL}.standalone(batch)
	// slack-go's own call would drop Slack's reason and put the URL, which is the secret, into its errors.
	post := func(blocks *api.Blocks) error {
		return notify.Post(ctx, notify.Request{URL: w.URL, Body: notify.Encode(api.WebhookMessage{
			Text: m.text, Blocks: blocks, UnfurlLinks: new(false), UnfurlMedia: new(false),
		})})
	}
	err := post(&api.Blocks{BlockSet: m.blocks})
	if failure, ok := errors.AsType[*alerting.DeliveryError](err); ok && failure.Rejected {
		err = post(nil)
	}
	if failure, ok := errors.AsType[*alerting.DeliveryError](err); ok && failure.Rejected && isHookGone(err.Error()) {
		failure.Rejected, failure.Permanent = false, true
		failure.Err = fmt.Errorf("%w; check that the webhook still exists", failure.Err)
	}
	return nil, err
}

// isHookGone recognises Mattermost's answer for a deleted hook, which has the status of a bad message. Newer versions
// give only a general error. That counts too, since the message was plain text, which they have no other reason to refuse.
var isHookGone = lazyregexp.New(`web\.incoming_webhook\.(invalid|general|user)\.app_error`).MatchString
