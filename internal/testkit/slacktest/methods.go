package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (s *Server) call(method string, r *http.Request) string {
	token := cmp.Or(r.Form.Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	want := Token
	if method == "apps.connections.open" {
		want = AppToken
	}
	switch {
	case token == "":
		return failure("not_authed")
	case token != want:
		return failure("invalid_auth")
	}
	switch method {
	case "apps.connections.open":
		return fmt.Sprintf(`{"ok":true,"url":"ws://%s/socket"}`, r.Host)
	case "users.conversations":
		return fmt.Sprintf(`{"ok":true,"channels":[{"id":%q,"name":%q}]}`, ChannelID, Channel[1:])
	case "chat.postMessage":
		return s.postMessage(r.Form)
	}
	// Only posting accepts a channel's name.
	if r.Form.Get("channel") != ChannelID {
		return failure("channel_not_found")
	}
	switch method {
	case "chat.update":
		return s.update(r.Form)
	case "conversations.history":
		return s.history(r.Form, func(m *Message) bool { return m.ThreadTS == "" || m.Broadcast })
	case "conversations.replies":
		return s.history(r.Form, func(m *Message) bool { return m.ThreadTS == r.Form.Get("ts") || m.TS == r.Form.Get("ts") })
	}
	return failure("unknown_method")
}

func (s *Server) find(ts string) *Message {
	if i := slices.IndexFunc(s.messages, func(m *Message) bool { return m.TS == ts }); i >= 0 {
		return s.messages[i]
	}
	return nil
}

func (s *Server) add(m Message) string {
	m.PostedAt = time.Now()
	m.FirstText, m.FirstBlocks = m.Text, m.Blocks
	m.TS = fmt.Sprintf("%d.%06d", m.PostedAt.Unix(), m.PostedAt.Nanosecond()/1000)
	s.messages = append(s.messages, &m)
	return m.TS
}

func (s *Server) postMessage(form url.Values) string {
	if !slices.Contains([]string{Channel, Channel[1:], ChannelID}, form.Get("channel")) {
		return failure("channel_not_found")
	}
	thread := form.Get("thread_ts")
	parent := s.find(thread)
	switch {
	case s.refusesMetadata && form.Get("metadata") != "":
		return failure("metadata_must_be_sent_from_app")
	case thread == "":
	case parent == nil:
		return failure("cannot_reply_to_message")
	case parent.archived:
		return failure("is_archived")
	case parent.locked:
		return failure("restricted_action_thread_locked")
	}
	pings, code := inspect(form.Get("text"), form.Get("blocks"), form.Get("link_names") != "")
	if code != "" {
		return failure(code)
	}
	if thread != "" {
		pings = inThread(pings)
	}
	ts := s.add(Message{
		ThreadTS:  thread,
		Broadcast: form.Get("reply_broadcast") == "true",
		Text:      form.Get("text"),
		Blocks:    form.Get("blocks"),
		Metadata:  json.RawMessage(cmp.Or(form.Get("metadata"), "null")),
		Pings:     pings,
		Unfurls:   form.Get("unfurl_links") != "false" || form.Get("unfurl_media") != "false",
	})
	return fmt.Sprintf(`{"ok":true,"channel":%q,"ts":%q}`, ChannelID, ts)
}

func (s *Server) update(form url.Values) string {
	m := s.find(form.Get("ts"))
	if m == nil {
		return failure("message_not_found")
	}
	if m.archived {
		return failure("is_inactive")
	}
	if len(form.Get("text")) > longestEdit {
		return failure("msg_too_long")
	}
	if _, code := inspect(form.Get("text"), form.Get("blocks"), false); code != "" {
		return failure(code)
	}
	m.Text, m.Blocks = form.Get("text"), form.Get("blocks") // text alone deletes the blocks
	m.Edits++
	return fmt.Sprintf(`{"ok":true,"channel":%q,"ts":%q}`, ChannelID, m.TS)
}

func (s *Server) history(form url.Values, wanted func(*Message) bool) string {
	type entry struct {
		TS       string          `json:"ts"`
		Text     string          `json:"text"`
		Metadata json.RawMessage `json:"metadata,omitempty"`
	}
	oldest, _ := strconv.ParseFloat(form.Get("oldest"), 64)
	entries := []entry{}
	for _, m := range s.messages {
		if !wanted(m) || float64(m.PostedAt.Unix()) < oldest {
			continue
		}
		e := entry{TS: m.TS, Text: m.Text}
		if all, _ := strconv.ParseBool(form.Get("include_all_metadata")); all {
			e.Metadata = m.Metadata
		}
		entries = append(entries, e)
	}
	encoded, _ := json.Marshal(entries)
	return fmt.Sprintf(`{"ok":true,"messages":%s}`, encoded)
}

func (s *Server) webhook(path string, body []byte) (int, string) {
	if id, isMattermost := strings.CutPrefix(path, "/hooks/"); isMattermost {
		return s.mattermost(id, body)
	}
	if path != webhookPath {
		return refusal("no_service", false)
	}
	var payload struct {
		Text        string          `json:"text"`
		Blocks      json.RawMessage `json:"blocks"`
		LinkNames   bool            `json:"link_names"`
		UnfurlLinks *bool           `json:"unfurl_links"`
		UnfurlMedia *bool           `json:"unfurl_media"`
	}
	if json.Unmarshal(body, &payload) != nil {
		return refusal("invalid_payload", false)
	}
	pings, code := inspect(payload.Text, string(payload.Blocks), payload.LinkNames)
	if code != "" {
		return refusal(code, false)
	}
	off := func(flag *bool) bool { return flag != nil && !*flag }
	unfurls := !off(payload.UnfurlLinks) || !off(payload.UnfurlMedia)
	s.add(Message{Text: payload.Text, Blocks: string(payload.Blocks), Pings: pings, Unfurls: unfurls})
	return http.StatusOK, "ok"
}
