package slack

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/probe/probe/internal/notify"
)

var (
	entities   = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	broadcasts = regexp.MustCompile(`(?i)@(here|channel|everyone)`)
	mentionID  = regexp.MustCompile(`^[UWS][A-Z0-9]{2,}$`)
)

// escape makes outside text inert, and cuts it so that the escaped form has at most limit characters.
func escape(text string, limit int) string {
	// Escaping does not stop Slack from acting on @channel, but a word joiner does.
	text = broadcasts.ReplaceAllString(text, "@\u2060$1")
	var b strings.Builder
	used := 0
	for _, r := range text {
		piece := entities.Replace(string(r))
		if used += length(piece); used >= limit {
			return b.String() + "…"
		}
		b.WriteString(piece)
	}
	return b.String()
}

// length counts as JavaScript does, which is the strictest reading of Slack's limits.
func length(text string) int { return len(utf16.Encode([]rune(text))) }

// code shows a name as it is, whatever formatting characters it has.
func code(name string) string { return "`" + escape(strings.ReplaceAll(name, "`", "'"), 200) + "`" }

func codeBlock(text string) string {
	return "```" + escape(strings.ReplaceAll(text, "`", "'"), 1500) + "```"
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
	switch who = strings.TrimPrefix(who, "@"); {
	case who == "here", who == "channel":
		return "<!" + who + ">", true
	case !mentionID.MatchString(who):
		return "", false
	case who[0] == 'S':
		return "<!subteam^" + who + ">", true
	}
	return "<@" + who + ">", true
}
