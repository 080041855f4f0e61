package slack

import (
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
)

// Commands is what /probe reads and does. The errors of its actions are shown to the person who asked.
type Commands interface {
	Survey(search string) []alerting.ServiceVerdict
	OpenIncidents() []alerting.Incident
	Silences() []alerting.Silence
	ConfigProblem() string
	Silence(s alerting.Silence) (alerting.Silence, error)
	Unsilence(id, by string) error
	// SlackBots lists the bots of the config that is in force.
	SlackBots() []BotOptions
}

// reply answers a command. Only its sender sees it, unless it says that something was changed.
type reply struct {
	Audience string `json:"response_type"`
	Text     string `json:"text"`
}

func privately(text string) reply { return reply{api.ResponseTypeEphemeral, text} }
func publicly(text string) reply  { return reply{api.ResponseTypeInChannel, text} }

const usage = "`/probe status` says what is failing, and `/probe status checkout` says it of one service.\n" +
	"`/probe silence checkout 2h load test` holds a service's alerts back. The default is an hour.\n" +
	"`/probe unsilence checkout` ends that."

func answer(command api.SlashCommand, probe Commands) reply {
	verb, rest := firstWord(plainText.Replace(command.Text))
	verb = strings.ToLower(verb)
	switch {
	case verb == "status":
		return privately(status(probe, strings.Trim(rest, `"`)))
	case verb != "silence" && verb != "unsilence", rest == "":
		return privately(usage)
	case !isInAlertChannel(command, probe.SlackBots()):
		// Everyone in the workspace has the command, but only those who get the alerts may stop them.
		return privately("Nothing was changed. Use this in a channel that probe posts its alerts to, so that on-call sees it.")
	case verb == "silence":
		return silence(probe, rest, inSlack(command.UserName, command.UserID))
	}
	return unsilence(probe, strings.Trim(rest, `"`), inSlack(command.UserName, command.UserID))
}

// plainText undoes what Slack and phones do to typed text.
var plainText = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">", "“", `"`, "”", `"`, "`", `"`, "\u00a0", " ", "\n", " ")

// firstWord splits off a word, or a name in quotes.
func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	end := " "
	if quoted, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		text, end = quoted, `"`
	}
	word, rest, _ = strings.Cut(text, end)
	return word, strings.TrimSpace(rest)
}

func isInAlertChannel(command api.SlashCommand, bots []BotOptions) bool {
	return slices.ContainsFunc(bots, func(bot BotOptions) bool {
		if isChannelID(bot.Channel) {
			return bot.Channel == command.ChannelID // anyone could make a channel and give it the id as its name
		}
		return strings.EqualFold(strings.TrimPrefix(bot.Channel, "#"), command.ChannelName)
	})
}

func silence(probe Commands, text, by string) reply {
	const longestReason = 500
	service, rest := firstWord(text)
	duration, reason, err := splitDuration(rest)
	switch {
	case err != nil:
		return privately("Nothing was silenced: " + escape(err.Error(), longestTitle) + ".\n" + usage)
	case duration <= 0 || duration > apijson.LongestSilence:
		return privately("Nothing was silenced: a silence lasts more than no time, and at most 30d.")
	case reason == "":
		return privately("Nothing was silenced. Say why at the end, for whoever finds the silence.\n" + usage)
	}
	s := alerting.Silence{Service: service, Until: time.Now().Add(duration), By: by, Reason: humanize.Line(reason, longestReason)}
	if slices.ContainsFunc(probe.Silences(), func(earlier alerting.Silence) bool { return repeats(s, earlier) }) {
		return privately("You have just done that.")
	}
	if s, err = probe.Silence(s); err != nil {
		return privately("Nothing was silenced: " + escape(err.Error(), longestTitle))
	}
	return publicly(silenceLine(s))
}

// splitDuration takes a duration off the front of the text, if it begins with a number, as in "2h" and "2 hours".
func splitDuration(text string) (duration time.Duration, rest string, err error) {
	const digits = "0123456789.-"
	word, rest := firstWord(strings.TrimPrefix(text, "for "))
	if strings.IndexAny(word, digits) != 0 {
		return time.Hour, text, nil
	}
	if strings.Trim(word, digits) == "" {
		var unit string
		unit, rest = firstWord(rest)
		word += unit
	}
	if duration, err = humanize.ParseDuration(word); err != nil {
		return 0, "", fmt.Errorf("%q is not a duration, such as 30m or 2h", word)
	}
	return duration, rest, nil
}

// repeats recognises a command that has come twice. A signature is good for five minutes.
func repeats(s, earlier alerting.Silence) bool {
	const replayWindow = 5 * time.Minute
	isSameLength := (time.Until(s.Until) - earlier.Until.Sub(earlier.CreatedAt)).Abs() < time.Second
	return s.Service == earlier.Service && s.By == earlier.By && s.Reason == earlier.Reason &&
		isSameLength && time.Since(earlier.CreatedAt) < replayWindow
}

func unsilence(probe Commands, service, by string) reply {
	ended := 0
	for _, s := range probe.Silences() {
		if s.Service == service && probe.Unsilence(s.ID, by) == nil {
			ended++
		}
	}
	if ended == 0 {
		return privately("No silence in force names " + code(service) + ". `/probe status` lists the silences.")
	}
	return publicly(escape(by, 100) + " ended " + humanize.Count(ended, "silence") + " of " + code(service) + ".")
}

func silenceLine(s alerting.Silence) string {
	const longestReason = 200
	what := code(s.Service)
	if s.Service == alerting.AllServices {
		what = "Every service"
	}
	reason := escape(s.Reason, longestReason)
	return fmt.Sprintf(":mute: %s is silenced until %s by %s: %s", what, localTime(s.Until), escape(s.By, 100), reason)
}
