package slacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

type textObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim"`
}

type block struct {
	Type     string            `json:"type"`
	ID       string            `json:"block_id"`
	Text     *textObject       `json:"text"`
	Fields   []textObject      `json:"fields"`
	Elements []json.RawMessage `json:"elements"`
}

type button struct {
	Text     textObject `json:"text"`
	ActionID string     `json:"action_id"`
	Value    string     `json:"value"`
	URL      string     `json:"url"`
}

var (
	markedPing = regexp.MustCompile(`<(@\w+|!subteam\^\w+|!here|!channel|!everyone)[|>]`)
	barePing   = regexp.MustCompile(`@(here|channel|everyone)\b`)
)

func length(text string) int { return len(utf16.Encode([]rune(text))) }

const (
	longestBlocks = 13_200 // characters, in all
	longestEdit   = 4000   // bytes of text
)

// size counts the characters of JSON, whichever way they were escaped.
func size(encoded string) int {
	return length(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(encoded))
}

// inThread drops the pings that notify nobody from a thread, even if the reply is shown in the channel.
func inThread(pings []string) []string {
	return slices.DeleteFunc(pings, func(ping string) bool {
		return slices.Contains([]string{"here", "channel", "everyone"}, strings.TrimLeft(ping, "!@"))
	})
}

// inspection is a message being checked.
type inspection struct {
	pings   []string
	invalid bool
}

// inspect returns whom a message would notify, and Slack's error code if it breaks a limit.
func inspect(text, blocksJSON string, linkNames bool) (pings []string, code string) {
	var blocks []block
	if blocksJSON != "" && json.Unmarshal([]byte(blocksJSON), &blocks) != nil {
		return nil, "invalid_blocks_format"
	}
	if text == "" && len(blocks) == 0 {
		return nil, "no_text"
	}
	in := inspection{invalid: len(blocks) > 50}
	in.notePings(textObject{Type: "mrkdwn", Text: text, Verbatim: !linkNames})
	for _, b := range blocks {
		in.checkBlock(b)
	}
	if in.invalid {
		return nil, "invalid_blocks"
	}
	if size(blocksJSON) > longestBlocks {
		return nil, "msg_blocks_too_long"
	}
	slices.Sort(in.pings)
	return slices.Compact(in.pings), ""
}

func (in *inspection) require(ok bool) { in.invalid = in.invalid || !ok }

func (in *inspection) notePings(t textObject) {
	if t.Type != "mrkdwn" {
		return
	}
	for _, m := range markedPing.FindAllStringSubmatch(t.Text, -1) {
		in.pings = append(in.pings, m[1])
	}
	if !t.Verbatim {
		in.pings = append(in.pings, barePing.FindAllString(t.Text, -1)...)
	}
}

func (in *inspection) checkText(t textObject, limit int) {
	in.require(t.Text != "" && length(t.Text) <= limit && (t.Type == "mrkdwn" || t.Type == "plain_text" && !t.Verbatim))
	in.notePings(t)
}

func (in *inspection) checkBlock(b block) {
	in.require(length(b.ID) <= 255)
	switch b.Type {
	case "divider":
	case "header":
		in.require(b.Text != nil && b.Text.Type == "plain_text")
		if b.Text != nil {
			in.checkText(*b.Text, 150)
		}
	case "section":
		in.require(b.Text != nil || len(b.Fields) > 0)
		in.require(len(b.Fields) <= 10)
		if b.Text != nil {
			in.checkText(*b.Text, 3000)
		}
		for _, field := range b.Fields {
			in.checkText(field, 2000)
		}
	case "context":
		in.require(len(b.Elements) >= 1 && len(b.Elements) <= 10)
		for _, raw := range b.Elements {
			var t textObject
			in.require(json.Unmarshal(raw, &t) == nil)
			in.checkText(t, 3000)
		}
	case "actions":
		in.require(len(b.Elements) >= 1 && len(b.Elements) <= 25)
		for _, raw := range b.Elements {
			var e button
			in.require(json.Unmarshal(raw, &e) == nil && e.Text.Type == "plain_text" && length(e.Value) <= 2000 && length(e.URL) <= 3000)
			in.checkText(e.Text, 75)
		}
	default:
		in.invalid = true
	}
}
