package slack

import (
	"cmp"
	"context"
	"errors"
	"net/http"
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

type doer interface {
	Do(*http.Request) (*http.Response, error)
}

func (o BotOptions) client(transport doer) *api.Client {
	// The method's name is appended to the URL as it is.
	address := strings.TrimSuffix(cmp.Or(o.APIURL, api.APIURL), "/") + "/"
	return api.New(o.Token, api.OptionAPIURL(address), api.OptionHTTPClient(transport), api.OptionAppLevelToken(o.AppToken))
}

// Destination is a notifier that keeps one message for each incident, with what happens to it in its thread.
func (o BotOptions) Destination(name string) alerting.Destination {
	channel := strings.TrimPrefix(o.Channel, "#")
	return alerting.Destination{
		Name: name,
		Notifier: &bot{
			client:  o.client(outbound.Client{}),
			channel: o.Channel,
			layout:  layout{adminURL: o.AdminURL, buttons: o.AppToken != "" || o.SigningSecret != ""},
		},
		Fingerprint: notify.Fingerprint("slack bot", cmp.Or(o.APIURL, api.APIURL), nil, o.Token, channel),
		Events: []alerting.Event{
			alerting.Escalated, alerting.Changed, alerting.Explained, alerting.Joined, alerting.Reminder, alerting.Updated,
		},
		Refresh: 2 * time.Minute,
		Pace:    pace,
		Batch:   longestBatch,
		Digest:  true,

		EditsFirstCause: true,
	}
}

type bot struct {
	client  *api.Client
	channel string
	// channelID comes from Slack's answers. Only posting accepts a channel's name; the other calls need its id.
	channelID string
	// noMetadata is set once Slack has refused metadata from this token.
	noMetadata bool
	layout     layout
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
	var parentGone bool
	if len(missing) > 0 {
		var posted ref
		var err error
		posted, parentGone, err = b.announce(ctx, missing)
		if err != nil {
			return nil, classify(err)
		}
		for _, n := range missing {
			arrived[n.ID] = posted
		}
	}
	refs := make([]string, len(batch))
	for i, n := range batch {
		if n.Ref == "" || parentGone && n.ID == missing[0].ID {
			refs[i] = arrived[n.ID].String()
		}
	}
	return refs, nil
}

// announce posts in the incident's thread if it can. parentGone says that the post takes the place of the first message.
func (b *bot) announce(ctx context.Context, batch []alerting.Notification) (posted ref, parentGone bool, err error) {
	n := batch[0]
	parent := parseRef(n.Ref)
	if len(batch) == 1 && parent.ts != "" {
		if pingsRoom(n) {
			posted, err = b.pingRoom(ctx, parent, n)
			return posted, false, err
		}
		options := []api.MsgOption{api.MsgOptionTS(parent.ts)}
		if showsInChannel(n) {
			options = append(options, api.MsgOptionBroadcast())
		}
		posted, err = b.post(ctx, parent.channel, b.layout.brief(n), batch, options...)
		if !isThreadClosed(err) {
			return posted, false, err
		}
		parentGone = isGone(err)
	}
	posted, err = b.post(ctx, b.channel, b.layout.standalone(batch), batch)
	return posted, parentGone, err
}

func showsInChannel(n alerting.Notification) bool {
	return n.Event == alerting.Opened || n.Event == alerting.Escalated || n.Event == alerting.Resolved
}

func pingsRoom(n alerting.Notification) bool {
	markup := mentions(n)
	return strings.Contains(markup, "<!here>") || strings.Contains(markup, "<!channel>")
}

// pingRoom posts in the channel itself, since @here and @channel notify nobody from a thread.
func (b *bot) pingRoom(ctx context.Context, parent ref, n alerting.Notification) (ref, error) {
	posted, err := b.post(ctx, b.channel, b.layout.brief(n), []alerting.Notification{n})
	if err == nil && showsInChannel(n) {
		// The thread gets a copy for the record. An error is ignored, since a retry would repeat the page.
		n.Mentions = nil
		_, _ = b.post(ctx, parent.channel, b.layout.brief(n), nil, api.MsgOptionTS(parent.ts))
	}
	return posted, err
}

// post leaves out the metadata or the blocks if Slack refuses them.
func (b *bot) post(ctx context.Context, channel string, m message, batch []alerting.Notification, options ...api.MsgOption) (ref, error) {
	options = append(options, api.MsgOptionText(m.text, false), api.MsgOptionDisableLinkUnfurl(), api.MsgOptionDisableMediaUnfurl())
	blocks := []api.MsgOption{api.MsgOptionBlocks(m.blocks...)}
	var metadata []api.MsgOption
	if len(batch) > 0 && !b.noMetadata {
		metadata = append(metadata, stamp(batch))
	}
	for {
		id, ts, err := b.client.PostMessageContext(ctx, channel, slices.Concat(options, blocks, metadata)...)
		switch {
		case isBadMetadata(err) && metadata != nil:
			metadata = nil
			b.noMetadata = hasCode(err, "metadata_must_be_sent_from_app")
		case isBadPayload(err) && blocks != nil:
			blocks = nil
		case err != nil:
			return ref{}, err
		case ts == "": // slack-go takes any 200 without an error string for success
			return ref{}, errors.New("the answer has no message id")
		default:
			if channel == b.channel {
				b.channelID = id
			}
			return ref{id, ts, len(batch) > 1}, nil
		}
	}
}

// update edits the incident's first message. If that is gone, it posts a new one and returns its ref.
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
	if !isGone(err) {
		return nil, classify(err)
	}
	if n.Incident.Resolved() {
		return nil, nil
	}
	// An open incident must not be left without a message.
	batch := []alerting.Notification{n}
	if posted := b.findArrived(ctx, batch)[n.ID]; posted.ts != "" {
		return []string{posted.String()}, nil
	}
	posted, err := b.post(ctx, b.channel, m, batch)
	return []string{posted.String()}, classify(err)
}
