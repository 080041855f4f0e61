package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestAShortageIsOneMonitorIncidentAndHidesNoOutageAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := config.Parse(filepath.Join(t.TempDir(), "probe.yaml"), []byte(`
listen: {admin: off, public: off}
controls: [http://control.test/]
journeys:
  - {name: often, every: 10s, steps: [{url: "http://short.test/"}]}
  - {name: daily, every: 24h, steps: [{url: "http://short.test/"}]}
`), func(string) (string, bool) { return "", false })
		probetest.Must(t, err)
		var mended atomic.Bool
		h := host.New(host.Machine{Descriptors: 256, Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			if mended.Load() && address == "short.test:80" {
				return nil, syscall.ECONNREFUSED
			}
			return nil, syscall.EMFILE
		}})
		m, err := Start(host.With(t.Context(), h), c, slog.New(slog.DiscardHandler))
		probetest.Must(t, err)
		defer func() { probetest.Must(t, m.Stop(t.Context())) }()

		time.Sleep(30 * time.Second)
		for range 15 {
			open := m.OpenIncidents()
			if len(open) != 1 || open[0].Kind != alerting.Monitor || !strings.Contains(open[0].Detail, "Its limit is 256 open files") {
				t.Fatalf("the open incidents are %+v", open)
			}
			time.Sleep(10 * time.Second)
		}

		mended.Store(true)
		time.Sleep(10 * time.Minute)
		for _, service := range m.Services() {
			if service.Verdict != alerting.Failing {
				t.Errorf("after the shortage, %s is %s", service.Name, service.Verdict)
			}
		}
	})
}

func TestARareJourneyWhoseRunWasExcusedIsRunAgainOnceTheNetworkIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := config.Parse(filepath.Join(t.TempDir(), "probe.yaml"), []byte(`
listen: {admin: off, public: off}
controls: [http://control.blind.test/]
journeys:
  - {name: daily, every: 24h, steps: [{url: "http://shop.blind.test/"}]}
`), func(string) (string, bool) { return "", false })
		probetest.Must(t, err)
		var online atomic.Bool
		h := host.New(host.Machine{Descriptors: 256, Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			switch {
			case !online.Load():
				return nil, syscall.ENETUNREACH
			case address == "shop.blind.test:80":
				return nil, syscall.ECONNREFUSED
			}
			return memnet.Connect(http.NotFoundHandler()), nil
		}})
		m, err := Start(host.With(t.Context(), h), c, slog.New(slog.DiscardHandler))
		probetest.Must(t, err)
		defer func() { probetest.Must(t, m.Stop(t.Context())) }()

		time.Sleep(10 * time.Minute)
		if got := m.Services()[0].Verdict; got != alerting.NoData {
			t.Fatalf("without a network, the service is %s", got)
		}
		online.Store(true)
		time.Sleep(5 * time.Minute)
		if got := m.Services()[0].Verdict; got != alerting.Failing {
			t.Errorf("five minutes after the network came back, the service is %s", got)
		}
	})
}

func TestALongPauseIsOneMonitorIncidentEvenIfTheEvaluatorWakesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := config.Parse(filepath.Join(t.TempDir(), "probe.yaml"), []byte(`
listen: {admin: off, public: off}
journeys:
  - {name: home, every: 10s, steps: [{url: "http://paused.test/"}]}
`), func(string) (string, bool) { return "", false })
		probetest.Must(t, err)
		h := host.New(host.Machine{Descriptors: 256, Dial: func(context.Context, string, string) (net.Conn, error) {
			return memnet.Connect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), nil
		}})
		m, err := Start(host.With(t.Context(), h), c, slog.New(slog.DiscardHandler))
		probetest.Must(t, err)
		defer func() { probetest.Must(t, m.Stop(t.Context())) }()
		time.Sleep(time.Minute)

		// Nothing runs for ten minutes, as after a SIGSTOP.
		m.runner.Drain()
		m.loops.Stop()
		time.Sleep(10 * time.Minute)
		m.evaluator.Evaluate()

		if open := m.OpenIncidents(); len(open) != 1 || open[0].Subject != "host" {
			t.Errorf("the open incidents are %+v", open)
		}
	})
}
