//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// indicator is the status page in one word, which is "none" when all is well.
func (m *member) indicator() string {
	t := m.host.t
	t.Helper()
	_, text := probetest.Fetch(t, http.MethodGet, m.Public+"/api/v2/status.json", "")
	return decode[struct{ Status struct{ Indicator string } }](t, text).Status.Indicator
}

func (f *fleet) awaitStatusPages(isGreen bool, hubs ...*member) {
	f.t.Helper()
	for _, hub := range hubs {
		f.await(fmt.Sprintf("the status page of %s to be green: %t", hub.host.name, isGreen), func() bool {
			return (hub.indicator() == "none") == isGreen
		})
	}
}

// watchStatusPage asks for a hub's status page four times a second until stop is called. Any failure fails the test.
func (m *member) watchStatusPage() (stop func()) {
	t, done := m.host.t, make(chan struct{})
	client := http.Client{Timeout: 10 * time.Second}
	var watching sync.WaitGroup
	watching.Go(func() {
		var slowest time.Duration
		for asked := 1; ; asked++ {
			began := time.Now()
			res, err := client.Get(m.public)
			if err != nil {
				t.Errorf("the status page of %s: %v", m.host.name, err)
				return
			}
			_, err = io.Copy(io.Discard, res.Body)
			if _ = res.Body.Close(); err != nil || res.StatusCode != http.StatusOK {
				t.Errorf("the status page of %s: %s, %v", m.host.name, res.Status, err)
				return
			}
			slowest = max(slowest, time.Since(began))
			select {
			case <-done:
				t.Logf("the status page of %s answered %d times, at worst in %s", m.host.name, asked, slowest.Round(time.Millisecond))
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		watching.Wait()
	})
	t.Cleanup(stop)
	return stop
}
