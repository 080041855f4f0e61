package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

const everyExitConfig = `
defaults: {base_url: %q}
journeys:
  - {name: passes, steps: [{url: /}]}
  - {name: slow, slow: 10ms, steps: [{url: %q}]}
  - {name: fails, steps: [{url: /broken}]}
  - name: writes
    steps: [{method: POST, url: /careless, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`

const waitsPastItsDeadline = "services: [{name: passes, deadline: 1s, dependency_timeouts: {db: 9s}}]"

func TestReleasedExitCodesKeepTheirMeanings(t *testing.T) {
	t.Parallel()
	list := readReleasedList(t, "exit-codes")
	target := probetest.NewTarget(t)
	target.Set(probetest.Broken, "/broken", "/healthz", "/api/v1/services")
	target.Set(probetest.PlacesOrders, "/careless")
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(20 * time.Millisecond) }))
	t.Cleanup(slow.Close)
	config := fmt.Sprintf(everyExitConfig, target.URL, slow.URL)

	var offered []string
	for _, c := range []struct{ when, args, moreConfig string }{
		{when: "the config is valid", args: "validate"},
		{when: "the config is not valid", args: "validate", moreConfig: "no_such_key: 1"},
		{when: "the config is not valid", args: "run", moreConfig: "no_such_key: 1"},
		{when: "the config is missing", args: "validate --config missing.yaml"},
		{when: "the database is not one", args: "run", moreConfig: "storage: {path: text.db}"},
		{when: "a journey passes", args: "check passes"},
		{when: "a journey is only slow", args: "check slow"},
		{when: "a journey fails", args: "check passes fails"},
		{when: "a dry run is not proven", args: "check writes"},
		{when: "a dry run is not proven and another journey fails", args: "check fails writes"},
		{when: "the journey is unknown", args: "check no-such-journey"},
		{when: "a flag is unknown", args: "check --no-such-flag"},
		{when: "there are findings", args: "audit", moreConfig: waitsPastItsDeadline},
		{when: "the running probe is unhealthy", args: "health --addr " + target.URL},
		{when: "the running probe cannot answer", args: "status --addr " + target.URL},
		{when: "the command is unknown", args: "no-such-command"},
	} {
		p := probetest.New(t, config+c.moreConfig)
		probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "text.db"), []byte(strings.Repeat("text\n", 1000)), 0o600))
		args := strings.Fields(c.args)
		output, code := p.Command(args...)
		line := fmt.Sprintf("%d from probe %s when %s", code, args[0], c.when)
		t.Logf("%s:\n%s", line, output)
		offered = append(offered, line)
	}
	list.check(t, offered)
}
