package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	probetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func writeKubeconfig(t *testing.T, folder, server string) {
	t.Helper()
	write(t, filepath.Join(folder, "kubeconfig"), fmt.Sprintf(`{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":%q}}],"contexts":[{"name":"c","context":{"cluster":"c"}}]}`, server))
}

// reloading is a reloader that follows a file in virtual time.
type reloading struct {
	*reloader
	path    string
	log     probetest.Output
	applied atomic.Int32
	fault   atomic.Pointer[error] // what applying a config gives
}

const oneJourney = `journeys: [{name: a, steps: [{url: "http://a.test/"}]}]` + "\n"

func followAFile(t *testing.T, test func(*testing.T, *reloading)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &reloading{path: filepath.Join(t.TempDir(), "probe.yaml")}
		r.fault.Store(new(error))
		write(t, r.path, oneJourney)
		c, err := config.Load(r.path)
		probetest.Must(t, err)
		r.reloader = newReloader(t.Context(), c, nil, func(context.Context, *config.Config) error {
			r.applied.Add(1)
			return *r.fault.Load()
		}, slog.New(slog.NewTextHandler(&r.log, nil)))
		r.start()
		defer r.stop()
		test(t, r)
	})
}

func (r *reloading) refusals() int {
	return strings.Count(r.log.String(), "the config was not reloaded")
}

func TestARefusedConfigIsLoadedAgainOnlyWhenAFileThatItNeedsAppears(t *testing.T) {
	followAFile(t, func(t *testing.T, r *reloading) {
		write(t, r.path, oneJourney+`location: "${file:place}${PROBE_TEST_ZONE}"`)
		time.Sleep(3 * time.Second)
		if r.problem() == "" {
			t.Fatal("the config was not refused")
		}

		// No file shows this change, so only a needless load could notice it.
		t.Setenv("PROBE_TEST_ZONE", "a")
		first := r.problem()
		time.Sleep(time.Minute)
		if r.problem() != first || r.refusals() != 1 {
			t.Fatalf("the config was loaded again:\n%s", r.log.String())
		}

		write(t, filepath.Join(filepath.Dir(r.path), "place"), "eu-")
		time.Sleep(3 * time.Second)
		if r.problem() != "" || r.applied.Load() != 1 {
			t.Errorf("applied %d times, and the problem is %q", r.applied.Load(), r.problem())
		}
	})
}

func TestAValidConfigIsAppliedOnceAPassingFaultIsOver(t *testing.T) {
	followAFile(t, func(t *testing.T, r *reloading) {
		r.fault.Store(new(errors.New("the database is locked")))
		write(t, r.path, oneJourney+"location: eu")
		time.Sleep(time.Minute)
		r.fault.Store(new(error))
		time.Sleep(6 * time.Second)
		if r.problem() != "" || r.refusals() != 1 {
			t.Errorf("the problem is %q, and the log:\n%s", r.problem(), r.log.String())
		}
	})
}

func TestAConfigThatNeedsARestartIsTriedOnce(t *testing.T) {
	followAFile(t, func(t *testing.T, r *reloading) {
		var needsRestart error = restartError{errors.New("restart it")}
		r.fault.Store(&needsRestart)
		write(t, r.path, oneJourney+"location: eu")
		time.Sleep(time.Minute)
		if r.problem() != "restart it" || r.applied.Load() != 1 {
			t.Errorf("applied %d times, and the problem is %q", r.applied.Load(), r.problem())
		}
	})
}

func TestAReloadRestartsOnlyTheWatchesAndSocketsThatItChanges(t *testing.T) {
	target := probetest.NewTarget(t)
	slack := slacktest.Start(t)
	var watches, sockets atomic.Int32
	slack.SetFaults(func(method string) slacktest.Fault {
		if method == "apps.connections.open" {
			sockets.Add(1)
		}
		return slacktest.None
	})
	// This API server never answers, so each watch asks it less than once in ten seconds.
	cluster := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		watches.Add(1)
		<-r.Context().Done()
	}))
	defer cluster.Close()
	folder := t.TempDir()
	writeKubeconfig(t, folder, cluster.URL)
	path := filepath.Join(folder, "probe.yaml")
	configure := func(version int) {
		write(t, path, fmt.Sprintf(`
listen: {admin: off, public: off}
defaults: {base_url: %[1]q, every: 1h}
services:
  - {name: kept, readiness: {http: {urls: ["%[1]s/kept"], every: 10s}}}
  - {name: edited, readiness: {http: {urls: ["%[1]s/edited-%[2]d"], every: 10s}}}
  - {name: watched, readiness: {kubernetes: {namespace: shop, kubeconfig: kubeconfig}}}
journeys: [{name: kept, steps: [{url: /a}]}, {name: edited, steps: [{url: /b}]}, {name: watched, steps: [{url: /c}]}]
notifiers: [{name: oncall, slack: {token: %[3]q, app_token: %[4]q, channel: "room-%[2]d", api_url: %[5]q}}]
`, target.URL, version, slacktest.Token, slacktest.AppToken, slack.APIURL()))
	}

	configure(1)
	c, err := config.Load(path)
	probetest.Must(t, err)
	start := time.Now()
	m, err := Start(t.Context(), c, slog.New(slog.DiscardHandler))
	probetest.Must(t, err)
	defer func() { probetest.Must(t, m.Stop(context.Background())) }()
	probetest.Eventually(t, "every adapter", func() bool { return slack.Connected() && watches.Load() > 0 && target.Requests("/kept") > 0 })

	for version := 2; version <= 6; version++ {
		configure(version)
		probetest.Must(t, m.Reload("the test"))
		probetest.Eventually(t, "the edited source", func() bool { return target.Requests(fmt.Sprint("/edited-", version)) > 0 })
	}
	due := 1 + int(time.Since(start)/(9*time.Second)) // each source asks about every 10 s
	if target.Requests("/kept") > due || int(watches.Load()) > due || sockets.Load() != 1 {
		t.Errorf("%d polls of an unchanged source, %d sockets and %d watches", target.Requests("/kept"), sockets.Load(), watches.Load())
	}
}
