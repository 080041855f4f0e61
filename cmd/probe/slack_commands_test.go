package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestSlackCommandsShowWhatFailsAndSilenceIt(t *testing.T) {
	t.Parallel()
	slack := slacktest.Start(t)
	target := probetest.NewTarget(t)
	target.Set(probetest.Drops, "/cart")
	p := probetest.New(t, fmt.Sprintf(`
notifiers: [{name: oncall, slack: {token: %s, app_token: %s, signing_secret: %s, channel: %q, api_url: %q}}]
journeys: [{name: the cart, steps: [{url: %s/cart}], every: 1s}, {name: home, steps: [{url: %[6]s/}], every: 1s}]
`, slacktest.Token, slacktest.AppToken, slacktest.SigningSecret, slacktest.Channel, slack.APIURL(), target.URL)).Start()
	probetest.Eventually(t, "a page and a connection", func() bool { return len(slack.Messages()) > 0 && slack.Connected() })
	p.AwaitVerdict("home", "healthy")

	overSocket := func(channel, text string) string {
		reply, err := slack.CommandOverSocket(slacktest.Command(channel, text))
		probetest.Must(t, err)
		return reply
	}
	overHTTP := func(channel, text string) string {
		command := slacktest.Command(channel, text)
		req, err := slacktest.SignedForm(p.Admin+"/api/v1/slack/actions", command, slacktest.SigningSecret, time.Now())
		probetest.Must(t, err)
		res, err := http.DefaultClient.Do(req)
		probetest.Must(t, err)
		defer func() { _ = res.Body.Close() }()
		reply, err := io.ReadAll(res.Body)
		probetest.Must(t, err)
		return string(reply)
	}
	for _, ask := range []func(channel, text string) string{overSocket, overHTTP} {
		for _, c := range []struct{ channel, text, audience, want string }{
			{"#random", "status", "ephemeral", "2 services: 1 failing, 1 healthy"},
			{"#random", "Status the cart", "ephemeral", ":red_circle: the cart"},
			{"#random", "status hme", "ephemeral", `did you mean "home"`},
			{"#random", "", "ephemeral", "/probe silence checkout 2h"},
			{"#random", "silence home 1h for fun", "ephemeral", "Nothing was changed"},
			{slacktest.Channel, "silence home 2h", "ephemeral", "Say why"},
			{slacktest.Channel, "silence home 2 load test", "ephemeral", "is not a duration"},
			{slacktest.Channel, "silence home 31d load test", "ephemeral", "at most 30d"},
			{slacktest.Channel, "silence nothing load test", "ephemeral", "no service named"},
			{slacktest.Channel, "status", "ephemeral", "1 healthy"},
			{slacktest.Channel, "silence “the cart” 2 hours <!channel> test", "in_channel", "by sam in Slack: &lt;!channel&gt; test"},
			{slacktest.Channel, "silence “the cart” 2 hours <!channel> test", "ephemeral", "just done that"},
			{slacktest.Channel, "status", "ephemeral", "`the cart` is silenced until"},
			{slacktest.Channel, "unsilence the cart", "in_channel", "ended 1 silence of"},
			{slacktest.Channel, "unsilence home", "ephemeral", "No silence in force"},
		} {
			var reply struct {
				Audience string `json:"response_type"`
				Text     string
			}
			probetest.Must(t, json.Unmarshal([]byte(ask(c.channel, c.text)), &reply))
			if reply.Audience != c.audience || !strings.Contains(reply.Text, c.want) {
				t.Errorf("/probe %s: got %+v, want %q", c.text, reply, c.want)
			}
		}
	}
	if actions := p.Text("/api/v1/actions"); strings.Count(actions, "sam in Slack") != 4 {
		t.Errorf("want two silences and their ends in %s", actions)
	}
}

func TestInitPrintsASlackManifestAndWritesNothing(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "")
	p.Expect("init --slack-manifest", 0, `"socket_mode_enabled": true`, `"command": "/probe"`)
	p.Expect("init --slack-manifest https://example.com/probe/", 0, `"request_url": "https://example.com/probe/api/v1/slack/actions"`)
	p.Expect("init --slack-manifest example.com", 2, "only an https URL")
}
