package slack

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/notify"
)

var (
	entities   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	broadcasts = lazyregexp.New(`(?i)@(here|channel|everyone)`)
	mentionID  = lazyregexp.New(`^[UWS][A-Z0-9]{2,30}$`)
)

// escape makes outside text inert, and cuts it so that the escaped form has at most limit bytes. Slack counts some of
// its limits in characters and some in bytes, and bytes are never fewer.
func escape(text string, limit int) string {
	// Escaping does not stop Slack from acting on @channel, but a word joiner does.
	text = broadcasts.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "@\u2060$1")
	if whole := entities.Replace(text); len(whole) <= limit {
		return whole
	}
	left := utf8.RuneCountInString(text)
	room := limit - len(cutMark(left, limit))
	var b strings.Builder
	for _, r := range text {
		piece := entities.Replace(string(r))
		if b.Len()+len(piece) > room {
			break
		}
		b.WriteString(piece)
		left--
	}
	return b.String() + cutMark(left, limit)
}

// cutMark says how much is left out, unless saying so would take most of the room.
func cutMark(left, limit int) string {
	const roomToCount = 100
	if limit < roomToCount {
		return "…"
	}
	return "… (" + humanize.Count(left, "more character") + ")"
}

// code shows a name as it is, whatever formatting characters it has.
func code(name string) string { return "`" + escape(strings.ReplaceAll(name, "`", "'"), 200) + "`" }

func codeBlock(text string, limit int) string {
	return "```" + escape(strings.ReplaceAll(text, "`", "'"), limit) + "```"
}

// localTime is shown in each reader's own zone.
func localTime(t time.Time) string {
	return fmt.Sprintf("<!date^%d^{date_short_pretty} {time_secs}|%s>", t.Unix(), notify.Clock(t))
}

func link(address, label string) string {
	return "<" + entities.Replace(strings.ReplaceAll(address, "|", "%7C")) + "|" + label + ">"
}

// Mention turns a user or group id, @here or @channel into Slack's markup. ok is false for anything else.
func Mention(who string) (markup string, ok bool) {
	who = strings.TrimPrefix(who, "@")
	switch {
	case who == "here", who == "channel":
		return "<!" + who + ">", true
	case !mentionID.MatchString(who):
		return "", false
	case who[0] == 'S':
		return "<!subteam^" + who + ">", true
	}
	return "<@" + who + ">", true
}
