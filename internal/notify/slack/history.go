package slack

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/lazyregexp"
)

// Posting has no idempotency key. So each message carries its notifications' ids, and after an attempt whose answer
// was lost, the channel is searched for them. Without the scopes for that, the message is posted again.

const (
	stampType = "probe_notification"
	// The search stops after this long or this many pages, because a late page is worse than a repeated one.
	longestSearch = 3 * time.Second
	mostPages     = 5
	pageSize      = 200
)

var isChannelID = lazyregexp.New(`^[CGD][A-Z0-9]{6,}$`).MatchString

// stamp puts the notifications' ids in a message's metadata.
func stamp(batch []alerting.Notification) api.MsgOption {
	ids := make([]string, len(batch))
	for i, n := range batch {
		ids[i] = n.ID
	}
	return api.MsgOptionMetadata(api.SlackMetadata{EventType: stampType, EventPayload: map[string]any{"ids": strings.Join(ids, " ")}})
}

// findArrived returns the messages that already carry notifications of the batch, by notification id.
func (b *bot) findArrived(ctx context.Context, batch []alerting.Notification) map[string]ref {
	arrived := map[string]ref{}
	doubtful := slices.DeleteFunc(slices.Clone(batch), func(n alerting.Notification) bool { return !n.MaybeSent })
	if len(doubtful) == 0 {
		return arrived
	}
	ctx, cancel := context.WithTimeout(ctx, longestSearch)
	defer cancel()
	const clockSkew = 5 * time.Minute
	earliest := slices.MinFunc(doubtful, func(a, b alerting.Notification) int { return a.At.Compare(b.At) }).At
	oldest := strconv.FormatInt(earliest.Add(-clockSkew).Unix(), 10)

	if channel := b.findChannel(ctx, doubtful[0]); channel != "" {
		search(channel, arrived, func(cursor string) ([]api.Message, string, error) {
			page, err := b.client.GetConversationHistoryContext(ctx, &api.GetConversationHistoryParameters{
				ChannelID: channel, Oldest: oldest, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
			})
			if err != nil {
				return nil, "", err
			}
			return page.Messages, page.ResponseMetaData.NextCursor, nil
		})
	}
	// A notification that was sent alone went to its thread. Only the first can have been, since a retry leads its batch.
	if n := doubtful[0]; n.Ref != "" && arrived[n.ID].ts == "" {
		parent := parseRef(n.Ref)
		search(parent.channel, arrived, func(cursor string) ([]api.Message, string, error) {
			page, _, next, err := b.client.GetConversationRepliesContext(ctx, &api.GetConversationRepliesParameters{
				ChannelID: parent.channel, Timestamp: parent.ts, Oldest: oldest, Cursor: cursor, Limit: pageSize, IncludeAllMetadata: true,
			})
			return page, next, err
		})
	}
	return arrived
}

func search(channel string, arrived map[string]ref, read func(cursor string) ([]api.Message, string, error)) {
	cursor := ""
	for range mostPages {
		messages, next, err := read(cursor)
		for _, m := range messages {
			text, _ := m.Metadata.EventPayload["ids"].(string)
			ids := strings.Fields(text)
			for _, id := range ids {
				arrived[id] = ref{channel, m.Timestamp, len(ids) > 1}
			}
		}
		if err != nil || next == "" {
			return
		}
		cursor = next
	}
}

// findChannel returns the channel's id, or "" if it cannot be learnt.
func (b *bot) findChannel(ctx context.Context, n alerting.Notification) string {
	switch {
	case b.channelID != "":
		return b.channelID
	case isChannelID(b.channel):
		return b.channel
	case n.Ref != "":
		return parseRef(n.Ref).channel
	}
	query := &api.GetConversationsForUserParameters{ExcludeArchived: true, Limit: pageSize}
	channels, _, _ := b.client.GetConversationsForUserContext(ctx, query)
	for _, c := range channels {
		if c.Name == strings.TrimPrefix(b.channel, "#") {
			b.channelID = c.ID
		}
	}
	return b.channelID
}
