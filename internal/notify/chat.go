package notify

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
)

// ForPeople is a destination that people read, and whose messages cannot be edited. pace is the least time between two.
func ForPeople(name string, notifier alerting.Notifier, fingerprint string, pace time.Duration) alerting.Destination {
	const longestDigest = 50
	return alerting.Destination{
		Name:        name,
		Notifier:    notifier,
		Fingerprint: fingerprint,
		Events:      []alerting.Event{alerting.Escalated, alerting.Explained, alerting.Joined, alerting.Reminder},
		Pace:        pace,
		Batch:       longestDigest,
		Digest:      true,
	}
}

// SendOrShorten sends a message and, if that is rejected, its title alone. Chat services answer 400 both for a message
// that they dislike and for a wrong setting. If the title is rejected too it is the setting, so the page must wait.
func SendOrShorten(m Message, advice string, send func(Message) error) error {
	const longestTitle = 200
	err := send(m)
	if failure, ok := errors.AsType[*alerting.DeliveryError](err); !ok || !failure.Rejected {
		return err
	}
	err = send(Message{State: m.State, Title: Cut(m.Title, longestTitle), Lines: []string{"The details were refused; see them in probe."}})
	if failure, ok := errors.AsType[*alerting.DeliveryError](err); ok && failure.Rejected {
		return &alerting.DeliveryError{Err: fmt.Errorf("%w; %s", failure.Err, advice), Permanent: true}
	}
	return err
}

// A zero-width space breaks the ways in which chat services write a mention (@here, <@1>, <users/all>, <at>) or a link
// with a label. A backtick could end the code block that the text is shown in.
var markup = strings.NewReplacer("@", "@\u200b", "<", "<\u200b", "](", "]\u200b(", "{{", "{\u200b{", "`", "'")

// Inert makes outside text look the same in a chat, but unable to mention anyone.
func Inert(text string) string { return markup.Replace(strings.ToValidUTF8(text, "\uFFFD")) }

const ellipsis = "…"

// Cut shortens text to at most limit bytes, which is also at most that many characters, however they are counted.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len(ellipsis))], "") + ellipsis
}

// Fit shortens the longest lines until all fit in room bytes, with their line breaks. Cutting the end instead would
// lose the likely cause, which follows what the server said.
func Fit(lines []string, room int) []string {
	lengths := make([]int, len(lines))
	for i, line := range lines {
		lengths[i] = len(line)
	}
	slices.Sort(lengths)
	room -= len(lines) - 1
	for i, length := range lengths {
		if share := room / (len(lengths) - i); length > share {
			fitted := make([]string, len(lines))
			for i, line := range lines {
				fitted[i] = Cut(line, share)
			}
			return fitted
		}
		room -= length
	}
	return lines
}
