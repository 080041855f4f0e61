package notify_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
)

const hostileWords = "@everyone @here @someone_real <@1> <@&2> <users/all> <!channel> <at>Ann</at> " +
	"[x](https://evil.test) ``` \"\\ {{ id }} \xff"

// outage is an incident whose server has said something.
func outage(service, said string) alerting.Notification {
	n := event(alerting.Opened)[0]
	n.ID = "about-" + service
	i := &n.Incident
	i.ID, i.Subject, i.Service, i.Title = "of-"+service, service, service, service+" is down"
	i.Labels = map[string]string{"team": `pay "ments"`}
	for range 7 {
		i.Journeys = append(i.Journeys, alerting.Trouble{Journey: "buy", Outcome: checks.Fail, Failure: &checks.Failure{Message: said}})
	}
	i.Evidence = &alerting.Evidence{Findings: []alerting.Finding{{Text: "the pool is full", Cause: true}}}
	return n
}

func storm(said string) (batch []alerting.Notification) {
	for i := range 50 {
		batch = append(batch, outage(fmt.Sprint("service-", 100+i), said))
	}
	return batch
}

func loadNotifiers(yaml string) (*config.Config, error) {
	const rest = "\nlisten: {admin_url: 'https://probe.example.com'}\njourneys: [{name: home, steps: [{url: 'https://example.com/'}]}]\n"
	return config.Parse("probe.yaml", []byte(yaml+rest), func(string) (string, bool) { return `a"b\c`, true })
}

func destination(t *testing.T, yaml string) alerting.Destination {
	t.Helper()
	c, err := loadNotifiers(yaml)
	probetest.Must(t, err)
	return c.Destinations[0]
}

// chatServer keeps the bodies that it accepts, and answers 400 to the others.
func chatServer(t *testing.T, accepts func(body []byte) bool) (url string, accepted chan []byte) {
	t.Helper()
	accepted = make(chan []byte, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !json.Valid(body) || !utf8.Valid(body) || !accepts(body) {
			http.Error(w, "bad request for "+r.URL.Query().Get("sig"), http.StatusBadRequest)
			return
		}
		accepted <- body
	}))
	t.Cleanup(server.Close)
	return server.URL, accepted
}

// chatMessage has the fields of all the services.
type chatMessage struct {
	Content, Text, Title, Message string
	Attachments                   []struct {
		Content struct {
			Body []struct{ Inlines []struct{ Text string } }
		}
	}
}

func shown(body []byte) string {
	var m chatMessage
	_ = json.Unmarshal(body, &m) // the server has checked it
	lines := []string{m.Content + m.Text + m.Title + m.Message}
	for _, card := range m.Attachments {
		for _, block := range card.Content.Body {
			lines = append(lines, block.Inlines[0].Text)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func characters(body []byte) int { return len(utf16.Encode([]rune(shown(body)))) }

var mention = regexp.MustCompile(`@[\w&]|<[@!a-z/]|\]\(`)

func TestEachChatServiceGetsTheCauseWithinItsLimitsAndNobodyIsMentioned(t *testing.T) {
	recipe := func(name string) string { return probetest.CodeBlock(t, "../../docs/chat.md", name, "yaml") }
	for name, c := range map[string]struct {
		yaml string
		fits func(body []byte) bool
	}{
		"Discord":     {recipe("Discord"), func(b []byte) bool { return characters(b) <= 2000 }},
		"Telegram":    {recipe("Telegram"), func(b []byte) bool { return characters(b) <= 4096 }},
		"ntfy":        {recipe("ntfy"), func(b []byte) bool { return len(shown(b)) < 4096 }},
		"Google Chat": {recipe("Google Chat"), func(b []byte) bool { return len(b) <= 32_000 }},
		"Teams": {
			`notifiers: [{name: teams, teams: {webhook_url: "${TEAMS_WEBHOOK_URL}"}}]`,
			func(b []byte) bool { return len(fmt.Sprintf("%+q", b)) <= 28_672 },
		},
	} {
		url, accepted := chatServer(t, c.fits)
		yaml := regexp.MustCompile(`\$\{\w+_URL\}|https://(ntfy.sh|api.telegram.org)`).ReplaceAllString(c.yaml, url+"/hook")
		d := destination(t, yaml)
		send := func(batch ...alerting.Notification) string {
			_, err := d.Notifier.Notify(t.Context(), batch)
			probetest.Must(t, err)
			text := shown(<-accepted)
			if found := mention.FindString(text); found != "" || strings.Count(text, "```") > 2 {
				t.Errorf("%s: %q is live in %s", name, found, text)
			}
			return text
		}
		for _, said := range []string{hostileWords, strings.Repeat("界😀", 9000), strings.Repeat(hostileWords, 300)} {
			text := send(outage("checkout", said))
			if !strings.Contains(text, "checkout is down") || !strings.Contains(text, "the pool is full") {
				t.Errorf("%s: the page is %s", name, text)
			}
			if text := send(storm(said)...); !strings.Contains(text, "50 incidents opened") || strings.Count(text, "service-1") != 50 {
				t.Errorf("%s: the digest is %s", name, text)
			}
		}
		if !d.Digest || !slices.Contains(d.Events, alerting.Joined) {
			t.Errorf("%s would get a message for each incident of a storm", name)
		}
	}
}

func TestABodyMeansTheSameHoweverItIsWritten(t *testing.T) {
	for _, body := range []string{
		`{team: "{{incident.labels.team}}", about: "{{ incident.id }}: {{ state }}", key: "${KEY}", n: 1}`,
		`'{"team": "{{ incident.labels.team }}", "about": "{{ incident.id }}: {{ state }}", "key": "${KEY}", "n": 1}'`,
		`'{"team": {{ incident.labels.team }}, "about": "{{ cut(incident.id, 50) }}: {{ state }}", "key": "${KEY}", "n": 1}'`,
	} {
		url, accepted := chatServer(t, func([]byte) bool { return true })
		d := destination(t, fmt.Sprintf("notifiers: [{name: hook, webhook: {url: %q, body: %s}}]", url, body))
		_, err := d.Notifier.Notify(t.Context(), []alerting.Notification{outage("checkout", "")})
		probetest.Must(t, err)
		type fields struct {
			Team, About, Key string
			N                int
		}
		var got fields
		probetest.Must(t, json.Unmarshal(<-accepted, &got))
		if want := (fields{`pay "ments"`, "of-checkout: critical", `a"b\c`, 1}); got != want || d.Digest {
			t.Errorf("%s: got %+v, and digests are %v", body, got, d.Digest)
		}
	}
}

func TestANotifierThatCannotWorkIsRefusedWithItsReason(t *testing.T) {
	const hook, mail = "webhook: {url: 'https://example.com', body: %s}", "email: {from: p@example.com, %s}"
	for notifier, want := range map[string]string{
		fmt.Sprintf(hook, `{text: "{{ mesage }}"}`):                                      `did you mean "message"`,
		fmt.Sprintf(hook, `{text: "{{ .Incident.Name }}"}`):                              "use one of message, story",
		fmt.Sprintf(hook, `{text: "{{ message"}`):                                        "not closed",
		fmt.Sprintf(hook, `{text: hello}`):                                               "every alert would be the same",
		fmt.Sprintf(hook, `"Alert: {{ message }}"`):                                      "it is not JSON",
		fmt.Sprintf(hook, `'{"text": "\{{ message }}"}'`):                                "it is not JSON",
		fmt.Sprintf(mail, "host: 'smtp.example.com:587', to: a@example.com"):             "the port goes in port",
		fmt.Sprintf(mail, "host: smtp.example.com, to: 'a@example.com; b@example.com'"):  "must be one address",
		fmt.Sprintf(mail, "host: smtp.example.com, to: []"):                              "from 1 to 20",
		fmt.Sprintf(mail, "host: smtp.example.com, to: a@example.com, user: u"):          "has no password",
		fmt.Sprintf(mail, "host: h, to: a@example.com, user: u, password: pw, tls: off"): "in the clear",
	} {
		if _, err := loadNotifiers("notifiers: [{name: n, " + notifier + "}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", notifier, err, want)
		}
	}
}

func TestARejectedPageGoesWithoutItsDetailsOrElseWaits(t *testing.T) {
	const signature = "a-signature-of-some-length"
	for _, notifier := range []string{`teams: {webhook_url: %q}`, `webhook: {url: %q, body: {text: "{{ message }}"}}`} {
		url, accepted := chatServer(t, func(body []byte) bool { return !strings.Contains(string(body), "disliked") })
		d := destination(t, "notifiers: [{name: n, "+fmt.Sprintf(notifier, url+"?v=1&sig="+signature)+"}]")
		_, err := d.Notifier.Notify(t.Context(), []alerting.Notification{outage("checkout", "disliked")})
		probetest.Must(t, err)
		if text := shown(<-accepted); !strings.Contains(text, "checkout is down") {
			t.Errorf("got %s", text)
		}
		_, err = d.Notifier.Notify(t.Context(), []alerting.Notification{outage("disliked", "")})
		failure, ok := errors.AsType[*alerting.DeliveryError](err)
		if !ok || !failure.Permanent || strings.Contains(err.Error(), signature) {
			t.Errorf("got %#v: %[1]v", err)
		}
	}
}
