package controls

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/host"
)

// network is a control in virtual time.
type network struct {
	broken   atomic.Bool
	requests atomic.Int32
}

func (n *network) dial(context.Context, string, string) (net.Conn, error) {
	n.requests.Add(1)
	if n.broken.Load() {
		return nil, syscall.ENETUNREACH
	}
	client, server := net.Pipe()
	go func() {
		defer func() { _ = server.Close() }()
		_, _ = server.Read(make([]byte, 4096))
		_, _ = server.Write([]byte("HTTP/1.1 204 No Content\r\n\r\n"))
	}()
	return client, nil
}

// inVirtualTime gives the test a running watch of one control that answers.
func inVirtualTime(t *testing.T, test func(t *testing.T, w *Watch, n *network)) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{}
		w := New([]string{"http://control.test/"})
		go w.Run(host.With(t.Context(), host.New(host.Machine{Dial: n.dial})))
		synctest.Wait()
		test(t, w, n)
	})
}

func failed(class checks.Class, status int) checks.Result {
	return checks.Result{StartedAt: time.Now(), Failure: &checks.Failure{Class: class}, Steps: []checks.StepResult{{Status: status}}}
}

func isDown(w *Watch) bool {
	_, down := w.Down()
	return down
}

func TestOnlyFailuresThatTheNetworkCouldCauseAreExcused(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *Watch, n *network) {
		n.broken.Store(true)
		for _, c := range []struct {
			run  checks.Result
			want bool
		}{
			{failed(checks.ClassDNS, 0), true},
			{failed(checks.ClassTimeout, 0), true},
			{failed(checks.ClassStatus, http.StatusBadGateway), true},
			{failed(checks.ClassStatus, http.StatusInternalServerError), false},
			{failed(checks.ClassProof, http.StatusOK), false},
			{checks.Result{Outcome: checks.Pass}, false},
		} {
			if got := w.Excuses(t.Context(), c.run); got != c.want {
				t.Errorf("%+v with %+v is excused: %t", c.run.Failure, c.run.Steps, got)
			}
		}
	})
}

func TestAFailureOfTheControlsBeforeARunExcusesNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *Watch, n *network) {
		n.broken.Store(true)
		time.Sleep(time.Minute + time.Millisecond)
		n.broken.Store(false)
		if w.Excuses(t.Context(), failed(checks.ClassConnect, 0)) {
			t.Error("a real outage is excused")
		}
	})
}

func TestTheNetworkIsDownOnlyWhileJourneysFailWithTheControls(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *Watch, n *network) {
		run := failed(checks.ClassConnect, 0)
		n.broken.Store(true)
		time.Sleep(time.Minute)
		if isDown(w) {
			t.Error("controls that fail alone raise an alarm")
		}
		w.Excuses(t.Context(), run)
		if problem, down := w.Down(); !down || !strings.Contains(problem, "unreachable") {
			t.Errorf("down is %t, for %q", down, problem)
		}
		n.broken.Store(false)
		time.Sleep(time.Minute)
		if isDown(w) {
			t.Error("the network stays down after the controls recover")
		}
	})
}

func TestOneFailedCheckExcusesARunButRaisesNothing(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *Watch, n *network) {
		n.broken.Store(true)
		if !w.Excuses(t.Context(), failed(checks.ClassConnect, 0)) {
			t.Error("the run is not excused")
		}
		n.broken.Store(false)
		for range 20 {
			if isDown(w) {
				t.Fatal("the network is down after one failed check")
			}
			time.Sleep(time.Second)
		}
	})
}

func TestAControlGetsARequestASecondAtMost(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *Watch, n *network) {
		time.Sleep(time.Minute)
		if idle := n.requests.Swap(0); idle > 5 {
			t.Errorf("%d requests in an idle minute", idle)
		}
		var runs sync.WaitGroup
		start := time.Now()
		for range 600 {
			runs.Go(func() { w.Excuses(t.Context(), failed(checks.ClassTimeout, 0)) })
			time.Sleep(100 * time.Millisecond)
		}
		runs.Wait()
		if got := n.requests.Load(); got < 30 || float64(got) > time.Since(start).Seconds()+1 {
			t.Errorf("%d requests in %s of failing runs", got, time.Since(start))
		}
	})
}

func TestAnyAnswerButAServerErrorProvesTheNetwork(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		excuses  bool
	}{
		{nil, false},
		{[]int{http.StatusNotFound}, false},
		{[]int{http.StatusBadGateway, http.StatusOK}, false},
		{[]int{http.StatusBadGateway, http.StatusServiceUnavailable}, true},
	} {
		var urls []string
		for _, status := range c.statuses {
			control := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
			t.Cleanup(control.Close)
			urls = append(urls, control.URL)
		}
		run := failed(checks.ClassTimeout, 0)
		w := New(urls)
		ctx, stop := context.WithCancel(t.Context())
		var watching sync.WaitGroup
		watching.Go(func() { w.Run(ctx) })
		if got := w.Excuses(ctx, run); got != c.excuses {
			t.Errorf("with controls that answer %v, the run is excused: %t", c.statuses, got)
		}
		stop()
		watching.Wait()
	}
}
