package explain

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

var began = time.Date(2027, 1, 31, 3, 0, 0, 0, time.UTC)

func outage() alerting.Incident {
	return alerting.Incident{
		ID: "i1", Kind: alerting.Availability, Service: "checkout", Subject: "checkout", Severity: alerting.Critical,
		Title:    "checkout: buy is failing",
		Since:    began,
		OpenedAt: began.Add(20 * time.Second),
		Journeys: []alerting.Trouble{
			{Journey: "buy", Outcome: checks.Fail, Bad: 3, Runs: 4, Failure: &checks.Failure{Message: "status is 504"}},
		},
		Timeline: []alerting.Entry{{At: began.Add(20 * time.Second), Text: "opened"}},
		Evidence: &alerting.Evidence{
			Findings: []alerting.Finding{{Text: "200 of 200 threads are busy", Cause: true}, {Text: "every pod fails"}},
			RuledOut: []alerting.Finding{{Text: "CPU 12%"}},
			TraceURL: "https://traces.test/1",
		},
	}
}

func shown(i alerting.Incident) string {
	var out strings.Builder
	Show(terminal.New(&out), Incident{IncidentInFull: apijson.FromIncidentInFull(i, nil)})
	return out.String()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestAnIncidentIsToldInChaptersAndEmptyOnesAreLeftOut(t *testing.T) {
	const want = `checkout: buy is failing
Incident i1: critical, began 2027-01-31 03:00:00 UTC, still open.

What was seen
  buy: status is 504 (3 of 4 runs failed)

Likely cause
  200 of 200 threads are busy

Findings
  every pod fails

Ruled out
  CPU 12%

Timeline (UTC)
  03:00:00  the first sign of trouble
  03:00:20  opened

Trace: https://traces.test/1
`
	if got := shown(outage()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAFindingIsNotPassedOffAsTheCause(t *testing.T) {
	i := outage()
	i.Evidence = &alerting.Evidence{Findings: []alerting.Finding{{Text: "every pod fails"}}, Gaps: []string{"no metrics"}, Gathering: true}
	wantParts(t, shown(i), "No cause found. (Evidence is still being gathered.)", "Findings\n  every pod fails", "Not known\n  no metrics")
}

func TestAJourneyThatHasRecoveredInAnOpenIncidentSaysSo(t *testing.T) {
	i := outage()
	i.Journeys[0].Outcome = checks.Pass
	wantParts(t, shown(i), "buy: status is 504 (3 of 4 runs failed); it passes again")
}

func TestAPostMortemKeepsAServersTextAsText(t *testing.T) {
	i := outage()
	i.ResolvedAt = began.Add(23 * time.Minute)
	i.Journeys[0].Failure.Message = "<b>*no*</b>"
	i.Timeline[0].Text = "a | b"
	wantParts(t, string(PostMortem(Incident{IncidentInFull: apijson.FromIncidentInFull(i, nil)})),
		"# checkout: buy is failing\n", "resolved after 23 min.", `- buy: \<b>\*no\*\</b>`,
		`| 2027-01-31 03:00:20 | a \| b |`, "(<https://traces.test/1>)")
}

func TestAStoredIncidentIsReadWithoutTheConfigsSecrets(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "probe.yaml")
	probetest.Must(t, os.WriteFile(path, []byte(`journeys: {name: buy, steps: {url: "${NOT_SET_HERE}"}}`), 0o600))
	if _, _, err := StoredIncident(t.Context(), path, ""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without a database: %v", err)
	}

	db, err := store.Open(t.Context(), store.Options{Path: filepath.Join(folder, "probe.db")})
	probetest.Must(t, err)
	<-db.Save(alerting.Changes{Incidents: []alerting.Incident{outage()}})
	probetest.Must(t, db.Close(t.Context()))

	for id, want := range map[string]bool{"": true, "i1": true, "i2": false} {
		incident, found, err := StoredIncident(t.Context(), path, id)
		if err != nil || found != want || found && incident.Title != outage().Title {
			t.Errorf("%q gives %q, %t, %v", id, incident.Title, found, err)
		}
	}
}

func TestACountThatLeavesOutThePassingAddressesSaysSo(t *testing.T) {
	i := outage()
	i.Journeys[0].Addresses = &alerting.Addresses{Bad: []string{"192.0.2.1"}, Passing: []string{"192.0.2.2"}}
	wantParts(t, shown(i), "3 of 4 runs at affected addresses failed")
}

func TestAnAnswerCannotCommandTheTerminalAndItsCommandStaysExact(t *testing.T) {
	const command = "curl --url 'https://shop.test' \\\n  --data-raw 'two\nlines'"
	run := func(words, curl string) apijson.Run {
		answer := &checks.Answer{Status: 500, Error: words, Body: "personal\x1b]0;title\a\r", Headers: map[string]string{"x": "\u009b2J"}}
		return apijson.FromResult(checks.Result{Journey: "buy", Steps: []checks.StepResult{{Name: "pay", Answer: answer, Curl: curl}}})
	}
	incident := Incident{
		IncidentInFull: apijson.FromIncidentInFull(outage(), nil),
		Runs:           []apijson.Run{run("pool 17 is full", command), run("pool 18 is full", command), run("\x1b[2Jdisk", "curl '\x1b'")},
	}
	var out strings.Builder
	Show(terminal.New(&out), incident)
	wantParts(t, out.String(), "The server says: pool 17 is full", "\n"+command+"\n", "[2Jdisk", "| personal", "cannot be printed")
	if strings.ContainsAny(out.String(), "\x1b\a\r\u009b") || strings.Contains(out.String(), "pool 18") {
		t.Errorf("got %q", out.String())
	}
	if text := string(PostMortem(incident)); strings.Contains(text, "personal") || !strings.Contains(text, "\n    lines'\n") {
		t.Errorf("the post-mortem is %s", text)
	}
}

func TestAPostMortemMasksThePersonalDataOfAnAnswer(t *testing.T) {
	answer := &checks.Answer{Status: 500, Error: "cannot charge 4111 1111 1111 1111 of ada@shop.test"}
	step := checks.StepResult{Name: "pay", Answer: answer, Curl: "curl --url 'https://shop.test/?for=ada%40shop.test'"}
	incident := Incident{
		IncidentInFull: apijson.FromIncidentInFull(outage(), nil),
		Runs:           []apijson.Run{apijson.FromResult(checks.Result{Journey: "buy", Steps: []checks.StepResult{step}})},
	}
	text := string(PostMortem(incident))
	wantParts(t, text, `cannot charge \[number] of \[e-mail]`, "may hold personal data")
	if strings.Contains(text, "4111") || strings.Contains(text, "ada") {
		t.Errorf("the post-mortem is %s", text)
	}
}
