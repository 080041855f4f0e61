package controls

import (
	"context"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/host"
)

func TestAControlThatCouldNotBeAskedExcusesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		fail    func(context.Context, *host.Host) error
		excuses bool
	}{
		"unreachable":    {func(context.Context, *host.Host) error { return syscall.ENETUNREACH }, true},
		"no descriptors": {func(context.Context, *host.Host) error { return syscall.EMFILE }, false},
		"paused": {func(ctx context.Context, h *host.Host) error {
			h.Pause(timeout)
			<-ctx.Done()
			return ctx.Err()
		}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			var h *host.Host
			h = host.New(host.Machine{Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
				if address == "gone.test:80" {
					return nil, syscall.ECONNREFUSED
				}
				return nil, c.fail(ctx, h)
			}})
			ctx, cancel := context.WithCancel(host.With(t.Context(), h))
			w := New([]string{"http://control.test/", "http://gone.test/"})
			go w.Run(ctx)
			for range 5 {
				run := checks.Result{StartedAt: time.Now(), Failure: &checks.Failure{Class: checks.ClassTimeout}}
				time.Sleep(10 * time.Second)
				if got := w.Excuses(ctx, run); got != c.excuses {
					t.Errorf("%s: the run is excused: %t", name, got)
				}
			}
			if _, down := w.Down(); down != c.excuses {
				t.Errorf("%s: the network is down: %t", name, down)
			}
			cancel()
			time.Sleep(time.Minute)
		})
	}
}

// watchThrough watches one control, through a network whose every dial goes to dial.
func watchThrough(t *testing.T, dial func() (net.Conn, error)) *Watch {
	h := host.New(host.Machine{Dial: func(context.Context, string, string) (net.Conn, error) { return dial() }})
	w := New([]string{"http://control.test/"})
	go w.Run(host.With(t.Context(), h))
	return w
}

func timedOutFrom(start time.Time) checks.Result {
	return checks.Result{StartedAt: start, Failure: &checks.Failure{Class: checks.ClassTimeout}}
}

func TestFailedRunWaitsForAControlThatCanBeAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shortUntil := time.Now().Add(5 * time.Second)
		w := watchThrough(t, func() (net.Conn, error) {
			if time.Now().Before(shortUntil) {
				return nil, syscall.ENOMEM
			}
			return nil, syscall.ENETUNREACH
		})
		time.Sleep(time.Second)
		if !w.Excuses(t.Context(), timedOutFrom(time.Now())) {
			t.Error("the run counts against the service")
		}
	})
}

func TestRunFromTheLastMomentOfANetworkOutageIsExcused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := New([]string{"http://control.test/"})
		for range checksToSettle {
			w.record(t.Context(), syscall.ENETUNREACH)
		}
		time.Sleep(time.Second)
		during := timedOutFrom(time.Now())
		time.Sleep(time.Second)
		w.record(t.Context(), nil)
		after := timedOutFrom(time.Now())
		time.Sleep(time.Second)
		w.record(t.Context(), nil)
		if !w.Excuses(t.Context(), during) {
			t.Error("a run from before the first answer counts against the service")
		}
		if w.Excuses(t.Context(), after) {
			t.Error("a run from after the first answer is excused")
		}
	})
}
