//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestFaults(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"a locked database": testLockedDatabase, "targets that hang, drip or reset": testHostileTargets,
		"a damaged database": testDamagedDatabase, "millions of old runs": testPruningABacklog, "a soak with reloads": testSoak,
	})
}

// sumOf adds up the series that begin with a text, of which there must be one at least.
func sumOf(t *testing.T, metrics, series string) (sum float64) {
	t.Helper()
	lines := regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(series)+`.* (\S+)$`).FindAllStringSubmatch(metrics, -1)
	if len(lines) == 0 {
		t.Fatalf("there is no metric %s", series)
	}
	for _, line := range lines {
		value, err := strconv.ParseFloat(line[1], 64)
		probetest.Must(t, err)
		sum += value
	}
	return sum
}

func runsOf(p *probetest.Probe, journey string) []apijson.Run {
	return probetest.Get[apijson.RunList](p, "/journeys/"+journey+"/runs?limit=1000").Runs
}

func testLockedDatabase(t *testing.T) {
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	config := slackNotifier(slack) + fmt.Sprintf("defaults: {base_url: %q, every: 200ms}\n", target.URL)
	p := probetest.New(t, config+"journeys: [{name: home, steps: [{url: /home}]}, {name: pay, steps: [{url: /pay}]}]").Start()
	p.AwaitRuns("pay", 1)
	db := openSQL(t, filepath.Join(p.Folder, "probe.db"))
	db.SetMaxOpenConns(1)
	_, err := db.ExecContext(t.Context(), `BEGIN IMMEDIATE`)
	probetest.Must(t, err)
	held := time.After(10 * time.Second)

	target.Set(probetest.Broken, "/pay")
	awaitMessage(t, slack, "pay: its journey is failing")
	if page := p.Text("/"); !strings.Contains(page, "pay: its journey is failing") {
		t.Error("the dashboard does not show the incident")
	}
	<-held
	metrics := p.Text("/metrics")
	probetest.Must(t, db.Close())
	if sumOf(t, metrics, "probe_store_errors_total") == 0 || sumOf(t, metrics, "probe_store_dropped_writes_total") > 0 {
		t.Errorf("the lock was not met, or writes were dropped:\n%s", metrics)
	}
	p.Stop()

	sent := target.Requests("/home")
	p.Configure(config + "journeys: [{name: home, cron: 0 0 29 2 *, steps: [{url: /home}]}, {name: pay, steps: [{url: /pay}]}]")
	runs := runsOf(p.Start(), "home")
	if len(runs) != sent || sent < 30 || slices.ContainsFunc(runs, func(r apijson.Run) bool { return r.Outcome != checks.Pass }) {
		t.Errorf("%d requests were sent, and the runs are %+v", sent, runs)
	}
	if incidents := p.Incidents(); len(incidents) != 1 || len(slack.Messages()) != 1 {
		t.Errorf("incidents %+v, and %d messages", incidents, len(slack.Messages()))
	}
}

// hostile serves every connection in one bad way, until the client closes it or the test ends.
func hostile(t *testing.T, serve func(*net.TCPConn)) (address string) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	probetest.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			serving.Go(func() { serve(conn); _ = conn.Close() })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	return listener.Addr().String()
}

func hang(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) }

func reset(conn *net.TCPConn) { _ = conn.SetLinger(0) }

func drip(conn *net.TCPConn) {
	for {
		if _, err := io.WriteString(conn, "x"); err != nil {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func after(beginning string, then func(*net.TCPConn)) func(*net.TCPConn) {
	return func(conn *net.TCPConn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, beginning)
		then(conn)
	}
}

func testHostileTargets(t *testing.T) {
	const timeout, head = time.Second, "HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
	faults := []struct {
		name, scheme string
		serve        func(*net.TCPConn)
		class        checks.Class
	}{
		{"hangs", "http", hang, checks.ClassTimeout},
		{"hangs-in-the-handshake", "https", hang, checks.ClassTLS},
		{"hangs-in-the-body", "http", after(head+"x", hang), checks.ClassTimeout},
		{"drips-headers", "http", after("HTTP/1.1 200 OK\r\nX-Slow: ", drip), checks.ClassTimeout},
		{"drips-the-body", "http", after(head, drip), checks.ClassTimeout},
		{"resets", "http", after("", reset), checks.ClassConnection},
		{"resets-in-the-body", "http", after(head+"x", reset), checks.ClassConnection},
	}
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	config := slackNotifier(slack) + fmt.Sprintf("defaults: {every: 1500ms, timeout: %s}\n"+
		"journeys: [{name: sound, every: 200ms, timeout: 30s, steps: [{url: %q}]}]\n", timeout, target.URL)
	for _, f := range faults {
		// Whatever else probe calls meets the same fault.
		config += fmt.Sprintf(`---
services: [{name: %[1]s, readiness: {http: {urls: [%[2]q], every: 1s, timeout: 1s}}, `+
			`signals: [{name: jobs, urls: %[2]q, metric: jobs, above: 1, every: 1s}]}]
journeys: [{name: %[1]s, steps: [{url: %[2]q, expect: ["size(body) > 0"]}]}]
notifiers: [{name: %[1]s, webhook: {url: %[2]q}}]
`, f.name, f.scheme+"://"+hostile(t, f.serve))
	}
	p := probetest.New(t, config).Start()
	for _, f := range faults {
		probetest.Eventually(t, "Slack to hear of "+f.name, func() bool {
			return slices.ContainsFunc(slack.Messages(), func(m slacktest.Message) bool { return strings.Contains(m.Blocks, f.name+":") })
		})
	}
	p.AwaitRuns("hangs", 12)
	for _, f := range faults {
		for _, r := range runsOf(p, f.name) {
			if r.Failure == nil || r.Failure.Class != f.class || time.Duration(r.DurationMS)*time.Millisecond > 3*timeout {
				t.Fatalf("%s: want %s within the timeout, got %+v after %v ms", f.name, f.class, r.Failure, r.DurationMS)
			}
		}
	}
	// Each fault may hold four connections: the journey's, readiness's, the signal's and the notifier's.
	metrics := p.Text("/metrics")
	if open := sumOf(t, metrics, "process_open_fds"); open > float64(30+4*len(faults)) {
		t.Errorf("%v files are open", open)
	}
	if failed := sumOf(t, metrics, `probe_journey_runs_total{journey="sound",outcome="fail"`); failed > 0 {
		t.Errorf("the sound journey failed %v times", failed)
	}
	began := time.Now()
	p.Stop()
	if time.Since(began) > 20*time.Second {
		t.Errorf("the shutdown took %s", time.Since(began))
	}
}

func testDamagedDatabase(t *testing.T) {
	p := probetest.New(t, fmt.Sprintf("journeys: [{name: home, steps: [{url: %q}]}]", probetest.NewTarget(t).URL))
	path := filepath.Join(p.Folder, "probe.db")
	seed(t, path, passes(time.Now().Add(-time.Hour), time.Second, 3000))
	p.Start().AwaitVerdict("home", alerting.Healthy)
	p.Expect("backup backup.db", 0)
	p.Kill()
	file, err := os.ReadFile(path)
	probetest.Must(t, err)
	copy(file[len(file)*3/4:], strings.Repeat("bit rot ", 1024))
	probetest.Must(t, os.WriteFile(path, file, 0o600))

	p.Expect("run", 4, "probe.db", "restore a backup, or move it and its -wal file away")
	if left, err := os.ReadFile(path); err != nil || !slices.Equal(left, file) {
		t.Fatalf("the damaged file was changed: %v", err)
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		probetest.Must(t, os.Rename(path+suffix, path+suffix+".damaged"))
	}
	probetest.Must(t, os.Rename(filepath.Join(p.Folder, "backup.db"), path))
	if runs := runsOf(p.Start(), "home"); len(runs) != 1000 {
		t.Errorf("%d runs after the restore", len(runs))
	}
}
