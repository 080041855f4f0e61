//go:build fixture

package store

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const fixtureConfig = `
location: eu-west
listen: {admin: "127.0.0.1:0", public: "127.0.0.1:0", admin_token: open-sesame}
safety: {allow_undo: true}
defaults: {base_url: %[1]q, every: 1s, timeout: 5s}
services:
  - name: checkout
    public: {name: Checkout}
    labels: {team: shop}
    slo: {target: 99%%}
    readiness: {http: {urls: ["%[1]s/ready"], every: 200ms}}
    signals: [{name: queued jobs, urls: %[2]q, metric: jobs_queued, above: 5, every: 1s}]
maintenance: [{name: upgrade, services: [東京], start: 2020-01-01T00:00Z, duration: 36500d}]
status_page: {url: "https://status.example.com", subscriptions: {email: {host: 127.0.0.1, from: status@example.com}}}
notifiers:
  - {name: oncall, slack: {token: %[3]q, channel: %[4]q, api_url: %[5]q}}
  - {name: unreachable, webhook: {url: "%[1]s/hook"}}
journeys:
  - name: pay
    service: checkout
    steps:
      - {name: cart, url: /cart, expect: ["json.total > 0"]}
      - {name: pay, method: POST, url: /pay, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
  - {name: refund, steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
  - name: basket
    vars: {id: "{{ uuid() }}"}
    steps: [{name: add, method: PUT, url: "/baskets/{{ vars.id }}", undone_by: drop}]
    cleanup: [{name: drop, method: DELETE, url: "/baskets/{{ vars.id }}", proof: json.total == 0}]
  - {name: backup, every: 24h, check_in: {}}
  - {name: 東京, every: 2s, steps: [{url: /}]}
`

// TestWriteFixture has the real binary write testdata/format-N.db. Run it once for each new format, before its
// release: go test ./store -tags fixture -run WriteFixture
func TestWriteFixture(t *testing.T) {
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, "../cmd/probe").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Setenv("PATH", bin)
	t.Setenv("USER", "test")
	target := probetest.NewTarget(t)
	slack := slacktest.Start(t)
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "jobs_queued 7\n")
	}))
	defer metrics.Close()
	p := probetest.New(t, fmt.Sprintf(fixtureConfig, target.URL, metrics.URL, slacktest.Token, slacktest.Channel, slack.APIURL()))
	p.Token, p.Env = "open-sesame", []string{"PROBE_ADMIN_TOKEN=open-sesame"}
	said := func(text string, times int) {
		probetest.Eventually(t, "Slack to say "+text, func() bool {
			texts := apijson.Each(slack.Messages(), func(m slacktest.Message) string { return m.FirstText })
			return strings.Count(fmt.Sprint(texts), text) >= times
		})
	}
	target.Set(probetest.Broken, "/hook")
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	p.Call(http.MethodPost, "/api/v1/journeys/pay/run", "", http.StatusAccepted)
	said("basket may have left something", 1)
	p.Call(http.MethodPost, "/api/v1/journeys/backup/check-in?duration=90&message=copied", "", http.StatusOK)
	target.Set(probetest.PlacesOrders, "/refund")
	said("refund is quarantined", 1)
	p.Expect("release refund --addr "+p.Admin, 0)
	said("refund is quarantined", 2)
	target.Set(probetest.Broken, "/pay")
	said("pay is failing", 1)
	first := p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID
	target.Set(probetest.Up, "/pay")
	said("checkout has recovered", 1)
	p.Expect("incident retract "+first+" --reason test --addr "+p.Admin, 0)
	p.Expect("incident post Delays Sorry --service checkout --addr "+p.Admin, 0)
	p.Expect("silence refund --reason test --addr "+p.Admin, 0)
	p.Expect("pause backup --for 1h --reason test --addr "+p.Admin, 0)
	p.Expect("resume backup --addr "+p.Admin, 0)
	p.Expect("maintenance schedule move --service backup --duration 1h --addr "+p.Admin, 0)
	p.Expect("deploy checkout 2.4.1 --addr "+p.Admin, 0)
	probetest.Fetch(t, http.MethodPost, p.Admin+"/sign-in", "name=test&token="+p.Token, "Content-Type", "application/x-www-form-urlencoded")
	p.Stop()

	// A crash leaves runs that are not in the rollups yet.
	target.Set(probetest.Broken, "/cart")
	p.Start()
	said("pay is failing", 2)
	p.Expect("incident acknowledge "+p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID+" --addr "+p.Admin, 0)
	p.Kill()
	// An agent's rows. Its writer is driven from here, so that the runs stay out of the rollups.
	agent := agentAt(t, filepath.Join(p.Folder, "probe.db"), "eu-west")
	for i := range 2 {
		named := agent.own.Add(sampleRun("named", time.Now().Add(time.Duration(i-2)*time.Second), checks.Pass))
		agent.own.Confirm(span(named.Journal, 1, 1))
	}
	agent.internal().SaveDocuments(runlog.Document{Kind: "plan", ID: "a", JSON: []byte(`{}`)})
	agent.commit()
	agent.kill()
	db := must(connect(filepath.Join(p.Folder, "probe.db"), "rw", 1))(t)
	// probe would need a cluster to write this row itself.
	resource := lastgood.Version{Namespace: "shop", Name: "home", Generation: 1, Spec: []byte(`{"steps":[{"url":"http://web/"}]}`)}
	must(db.ExecContext(t.Context(), `INSERT INTO resources VALUES (?, ?)`, resource.Key(), document(resource)))(t)
	must(db.ExecContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`))(t)
	probetest.Must(t, db.Close())

	name := filepath.Join("testdata", fmt.Sprint("format-", len(migrations())))
	write(t, name+".db", must(os.ReadFile(filepath.Join(p.Folder, "probe.db")))(t))
	write(t, name+".json", []byte(document(takeInventory(t, name+".db", time.Now().UTC()))+"\n"))
}
