package slack

import (
	"testing"

	api "github.com/slack-go/slack"
)

func TestOnlyTheAlertChannelItselfMaySilence(t *testing.T) {
	for _, c := range []struct {
		configured, id, name string
		want                 bool
	}{
		{"#Alerts", "C0123ABCD", "alerts", true},
		{"#alerts", "C0123ABCD", "lunch", false},
		{"C0123ABCD", "C0123ABCD", "privategroup", true},
		{"C0123ABCD", "C0999ZZZZ", "c0123abcd", false},
	} {
		command := api.SlashCommand{ChannelID: c.id, ChannelName: c.name}
		if got := isInAlertChannel(command, []BotOptions{{Channel: c.configured}}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
