package app

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// watchedShop is a whole probe in virtual time, and a shop whose answers depend on how long it has been watched.
type watchedShop struct {
	*Monitor
	t          *testing.T
	path, yaml string
	began      time.Time
	answer     shopAnswer

	mu     sync.Mutex
	events []string
}

type shopAnswer func(w http.ResponseWriter, r *http.Request, age time.Duration)

const shopJourney = `journeys: [{name: shop, every: 10s, timeout: 5s, slow: 4s, steps: [{url: "http://shop.test/"}]}]`

func watchShop(t *testing.T, yaml string, answer shopAnswer, test func(*testing.T, *watchedShop)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &watchedShop{t: t, path: filepath.Join(t.TempDir(), "probe.db"), yaml: yaml, began: time.Now(), answer: answer}
		s.start()
		defer s.stop()
		test(t, s)
	})
}

func (s *watchedShop) load() *config.Config {
	yaml := "listen: {admin: off, public: off}\n" + s.yaml
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(s.t, err)
	c.Storage.Path = s.path
	c.Destinations = []alerting.Destination{{Name: "pager", Notifier: s, Events: []alerting.Event{alerting.Explained}}}
	return c
}

func (s *watchedShop) start() {
	var err error
	s.Monitor, err = Start(memnet.With(s.t.Context(), s), s.load(), slog.New(slog.DiscardHandler))
	probetest.Must(s.t, err)
}

func (s *watchedShop) stop() { probetest.Must(s.t, s.Stop(s.t.Context())) }

func (s *watchedShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.answer(w, r, time.Since(s.began))
}

func (s *watchedShop) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, string(batch[0].Event))
	return nil, nil
}

// expectAt waits until the shop has been watched for so many minutes, and expects the texts in the open incident's evidence.
func (s *watchedShop) expectAt(minutes float64, texts ...string) string {
	s.t.Helper()
	time.Sleep(time.Until(s.began.Add(time.Duration(minutes * float64(time.Minute)))))
	open := s.OpenIncidents()
	if len(open) != 1 {
		s.t.Fatalf("after %v min, %d incidents are open", minutes, len(open))
	}
	why := strings.Join(notify.Why(open[0].Evidence), "\n")
	s.t.Logf("after %v min:\n%s", minutes, why)
	for _, text := range texts {
		if !strings.Contains(why, text) {
			s.t.Errorf("that lacks %q", text)
		}
	}
	return why
}

func (s *watchedShop) expectEvents(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.events, want) {
		s.t.Errorf("the pager heard %q, want %q", s.events, want)
	}
}

func TestACanaryIsFoundLongAfterThePageAndToldOnceThroughARestart(t *testing.T) {
	requests := 0
	watchShop(t, shopJourney, func(w http.ResponseWriter, _ *http.Request, age time.Duration) {
		requests++
		colo, version, status := "AMS", "2.4.0", 200
		if age > time.Minute && requests%8 == 0 {
			colo, version, status = "FRA", "2.4.1", 500
		}
		w.Header().Set("X-Version", version)
		w.Header().Set("Cf-Ray", fmt.Sprintf("%016x-%s", rand.Uint64(), colo))
		w.WriteHeader(status)
	}, func(t *testing.T, s *watchedShop) {
		found := []string{"failures have x-version: 2.4.1; 0 of", "They also have FRA in cf-ray"}
		s.expectAt(20, found...)
		s.stop()
		s.start()
		s.expectAt(22, found...)
		s.expectAt(40, found...)
		if len(s.events) > 2 {
			t.Errorf("the pager heard %q", s.events)
		}
		runs, err := s.store.Runs(t.Context(), alerting.RunQuery{Journey: "shop", Limit: 20})
		probetest.Must(t, err)
		for _, r := range runs {
			if r.Failure == nil && r.Steps[0].Answer != nil {
				t.Fatal("the answer of a pass was stored")
			}
		}
	})
}

func TestAServerThatHasBeenMendedIsStillTheCause(t *testing.T) {
	requests := 0
	watchShop(t, shopJourney, func(w http.ResponseWriter, _ *http.Request, age time.Duration) {
		requests++
		w.Header().Set("X-Served-By", fmt.Sprint("web-", requests%3))
		if requests%3 == 0 && age > time.Minute && age < 4*time.Minute {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, func(t *testing.T, s *watchedShop) {
		time.Sleep(20 * time.Minute)
		resolved, err := s.store.Incidents(t.Context(), alerting.IncidentQuery{OnlyResolved: true, Limit: 1})
		probetest.Must(t, err)
		if cause, _ := resolved[0].Evidence.LikelyCause(); cause.Subject != "x-served-by web-0" {
			t.Errorf("the evidence is %+v", resolved[0].Evidence)
		}
	})
}

func TestAProductThatFailsIsFoundAmongTheVars(t *testing.T) {
	const yaml = `journeys: [{name: shop, every: 10s, vars: {sku: "{{ pick(['A1', 'B2', 'C3']) }}", id: "{{ uuid() }}"},
  steps: [{url: "http://shop.test/{{ vars.sku }}?id={{ vars.id }}"}]}]`
	watchShop(t, yaml, func(w http.ResponseWriter, r *http.Request, _ time.Duration) {
		if r.URL.Path == "/B2" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, func(_ *testing.T, s *watchedShop) { s.expectAt(20, "failures have vars.sku = B2; 0 of") })
}

func TestARolloutIsKeptThroughAReloadAndARestartUntilTheFailureChanges(t *testing.T) {
	watchShop(t, shopJourney, func(w http.ResponseWriter, _ *http.Request, age time.Duration) {
		switch {
		case age < 22*time.Minute:
			w.Header().Set("X-Build", "411")
		case age < 50*time.Minute:
			w.Header().Set("X-Build", "412")
			w.WriteHeader(http.StatusInternalServerError)
		default:
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
		}
	}, func(t *testing.T, s *watchedShop) {
		const rollout = "Likely cause: x-build changed as the trouble began"
		s.expectAt(23, rollout)
		s.expectAt(35, rollout)
		s.yaml = strings.Replace(s.yaml, "slow: 4s", "slow: 3s", 1)
		probetest.Must(t, s.apply(t.Context(), s.load()))
		s.expectAt(37, rollout)
		s.stop()
		s.start()
		s.expectAt(49, rollout)
		s.expectEvents("opened")
		if why := s.expectAt(53, "in another way since 00:50", "healthy"); strings.Contains(why, rollout) {
			t.Error("the former cause still leads")
		}
		s.stop()
		s.start()
		s.expectAt(60, "in another way since 00:50")
		s.expectEvents("opened", "explained")
	})
}

func TestTroubleThatComesByTheClockIsSaidToHaveARhythm(t *testing.T) {
	watchShop(t, shopJourney, func(w http.ResponseWriter, _ *http.Request, age time.Duration) {
		if (age+3*time.Minute)%(5*time.Minute) < 40*time.Second {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, func(_ *testing.T, s *watchedShop) {
		s.expectAt(33, "Likely cause: the trouble has a rhythm", "in every 5")
		s.stop()
		s.start()
		s.expectAt(38, "Likely cause: the trouble has a rhythm", "every 5")
	})
}

func TestASlowClimbAndAnEarlierIncidentAreLeads(t *testing.T) {
	watchShop(t, shopJourney, func(w http.ResponseWriter, _ *http.Request, age time.Duration) {
		switch {
		case age > time.Minute && age < 3*time.Minute, age > 45*time.Minute:
			w.WriteHeader(http.StatusInternalServerError)
		case age > 25*time.Minute:
			time.Sleep((age - 24*time.Minute) / 600)
		}
	}, func(t *testing.T, s *watchedShop) {
		s.expectAt(2)
		first := s.OpenIncidents()[0].ID
		s.expectAt(46, "No cause found", "• runs grew steadily slower in the", "• it failed in the same way in incident "+first)
		if link := notify.EarlierURL("http://probe.test", s.OpenIncidents()[0]); link != "http://probe.test/incident?id="+first {
			t.Errorf("the link is %q", link)
		}
	})
}

func TestASignalCountsLateInAnIncidentOnlyIfItLasts(t *testing.T) {
	const yaml = `services: [{name: shop, signals: [{name: queue, urls: "http://metrics.test/", metric: queued, above: 500}]}]
journeys: [{name: home, service: shop, every: 10s, steps: [{url: "http://shop.test/"}]}]`
	watchShop(t, yaml, func(w http.ResponseWriter, r *http.Request, age time.Duration) {
		switch spike := age > 8*time.Minute && age < 8*time.Minute+15*time.Second; {
		case r.Host == "metrics.test" && (spike || age > 12*time.Minute):
			_, _ = fmt.Fprintln(w, "queued 900")
		case r.Host == "metrics.test":
			_, _ = fmt.Fprintln(w, "queued 3")
		case age > time.Minute:
			w.WriteHeader(http.StatusInternalServerError)
		}
	}, func(_ *testing.T, s *watchedShop) {
		s.expectAt(11, "Ruled out: queue 3")
		s.expectAt(15, "Likely cause: queue 900 (was 3)")
		s.expectEvents("opened", "explained")
	})
}
