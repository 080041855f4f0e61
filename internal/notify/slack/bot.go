package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/outbound"
)

// BotOptions are the settings of a Slack app. AppToken or SigningSecret turns the buttons on.
type BotOptions struct {
	Token, Channel          string
	AppToken, SigningSecret string
	APIURL, AdminURL        string
}

func (o BotOptions) client() *api.Client {
	// The method's name is appended to the URL as it is.
	address := strings.TrimSuffix(cmp.Or(o.APIURL, api.APIURL), "/") + "/"
	return api.New(o.Token, api.OptionAPIURL(address), api.OptionHTTPClient(outbound.Client{}), api.OptionAppLevelToken(o.AppToken))
}

// Destination is a notifier that keeps one message for each incident, with what happens to it in its thread.
func (o BotOptions) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name: name, Pace: pace, Batch: longestBatch, Digest: true, Refresh: 2 * time.Minute,
		Events:      []alerting.Event{alerting.Escalated, alerting.Changed, alerting.Reminder, alerting.Updated},
		Fingerprint: notify.Fingerprint("slack bot", cmp.Or(o.APIURL, api.APIURL), nil, o.Token, strings.TrimPrefix(o.Channel, "#")),
		Notifier: &bot{
			client: o.client(), channel: o.Channel,
			layout: layout{adminURL: o.AdminURL, buttons: o.AppToken != "" || o.SigningSecret != ""},
		},
	}
}

type bot struct {
	client  *api.Client
	channel string
	// channelID is learnt from Slack: only posting accepts a name.
	channelID string
	layout    layout
}

// ref locates the message that opened an incident.
type ref struct {
	channel, ts string
	digest      bool // it is shared with other incidents, and is not edited
}

func (r ref) String() string {
	if r.digest {
		return r.channel + " " + r.ts + " digest"
	}
	return r.channel + " " + r.ts
}

func parseRef(text string) ref {
	fields := append(strings.Fields(text), "", "", "")
	return ref{fields[0], fields[1], fields[2] == "digest"}
}

// Notify implements [alerting.Notifier].
func (b *bot) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	if batch[0].Event == alerting.Updated {
		return b.update(ctx, batch[0])
	}
	arrived := b.findArrived(ctx, batch)
	missing := slices.DeleteFunc(slices.Clone(batch), func(n alerting.Notification) bool { return arrived[n.ID].ts != "" })
	if len(missing) > 0 {
		posted, err := b.announce(ctx, missing)
		if err != nil {
			return nil, classify(err)
		}
		for _, n := range missing {
			arrived[n.ID] = posted
		}
	}
	refs := make([]string, len(batch))
	for i, n := range batch {
		if n.Ref == "" {
			refs[i] = arrived[n.ID].String()
		}
	}
	return refs, nil
}

func (b *bot) announce(ctx context.Context, batch []alerting.Notification) (ref, error) {
	n := batch[0]
	if parent := parseRef(n.Ref); len(batch) == 1 && parent.ts != "" {
		options := []api.MsgOption{api.MsgOptionTS(parent.ts)}
		if n.Event == alerting.Resolved || n.Event == alerting.Escalated {
			options = append(options, api.MsgOptionBroadcast())
		}
		if posted, err := b.post(ctx, parent.channel, b.layout.brief(n), batch, options...); !isGone(err) && !isChannelLost(err) {
			return posted, err
		}
	}
	return b.post(ctx, b.channel, b.layout.standalone(batch), batch)
}

func (b *bot) post(ctx context.Context, channel string, m message, batch []alerting.Notification, options ...api.MsgOption) (ref, error) {
	options = append(options, api.MsgOptionText(m.text, false), api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl())
	id, ts, err := b.client.PostMessageContext(ctx, channel, append(slices.Clip(options), api.MsgOptionBlocks(m.blocks...), stamp(batch))...)
	if isBadPayload(err) {
		id, ts, err = b.client.PostMessageContext(ctx, channel, options...)
	}
	if err == nil && ts == "" {
		err = errors.New("the answer has no message id") // slack-go takes any 200 without an error string for success
	}
	if err == nil && channel == b.channel {
		b.channelID = id
	}
	return ref{id, ts, len(batch) > 1}, err
}

func (b *bot) update(ctx context.Context, n alerting.Notification) ([]string, error) {
	parent := parseRef(n.Ref)
	if parent.ts == "" || parent.digest {
		return nil, nil
	}
	m := b.layout.full(n)
	text := api.MsgOptionText(m.text, false)
	_, _, _, err := b.client.UpdateMessageContext(ctx, parent.channel, parent.ts, text, api.MsgOptionBlocks(m.blocks...))
	if isBadPayload(err) {
		_, _, _, err = b.client.UpdateMessageContext(ctx, parent.channel, parent.ts, text)
	}
	if !isGone(err) && !isChannelLost(err) {
		return nil, classify(err)
	}
	if n.Incident.Resolved() {
		return nil, nil
	}
	// An open incident must not be left without a message.
	posted, err := b.post(ctx, b.channel, m, []alerting.Notification{n})
	return []string{posted.String()}, classify(err)
}
