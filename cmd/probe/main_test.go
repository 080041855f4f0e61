package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// The test binary is also put on PATH as probe, so that go test -race checks the running program too.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests mostly wait; the command line still overrides this
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"probe": main})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	target.Set(probetest.Broken, "/broken")
	target.Set(probetest.PlacesOrders, "/careless")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SHOP", target.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE probe ARGS...
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := strings.TrimPrefix(fmt.Sprint(ts.Exec(args[1], args[2:]...)), "exit status ")
				if got != args[0] {
					ts.Fatalf("exit code is %s, want %s", got, args[0])
				}
			},
		},
	})
}

// shopConfig has a checkout service with readiness and a dry run, and reports to Slack.
func shopConfig(target *probetest.Target, slack *slacktest.Server) string {
	return fmt.Sprintf(`
defaults: {base_url: %[1]q, every: 200ms, timeout: 5s}
services:
  - name: checkout
    public: {name: Checkout}
    readiness:
      http: {urls: ["%[1]s/ready", "%[1]s/ready", "%[1]s/ready"], every: 100ms, timeout: 5s}
notifiers:
  - name: oncall
    slack: {token: %[2]q, channel: %[3]q, api_url: %[4]q, signing_secret: %[5]q}
journeys:
  - name: dry-run-checkout
    service: checkout
    steps:
      - name: pay
        method: POST
        url: /checkout
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}
        expect: ["json.total > 0"]
`, target.URL, slacktest.Token, slacktest.Channel, slack.APIURL(), slacktest.SigningSecret)
}

// posted returns each message's first line, as it was posted.
func posted(slack *slacktest.Server) []string {
	var lines []string
	for _, m := range slack.Messages() {
		line, _, _ := strings.Cut(m.FirstText, "\n")
		lines = append(lines, line)
	}
	return lines
}

func awaitMessage(t *testing.T, slack *slacktest.Server, text string) {
	t.Helper()
	probetest.Eventually(t, "Slack to say "+text, func() bool { return strings.Contains(strings.Join(posted(slack), "\n"), text) })
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
