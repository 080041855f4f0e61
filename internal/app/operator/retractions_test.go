package operator_test

import (
	"database/sql"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/operator"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/totals"
)

// shop is a probe of a private service with an SLO, whose journeys pay and cart get the statuses that a test sets.
type shop struct {
	*operator.Actions
	t         *testing.T
	rig       *apprig.Rig
	public    *record.Record
	config    string
	pay, cart atomic.Int32
}

func atTheShop(t *testing.T, host string, test func(*shop)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &shop{t: t, config: `
defaults: {base_url: "http://` + host + `.test", every: 30s}
services: [{name: checkout, slo: {target: 99%}}]
journeys:
  - {name: cart, service: checkout, steps: [{url: /cart}]}
  - {name: pay, service: checkout, steps: [{url: /pay}]}
`}
		routes := http.NewServeMux()
		for path, status := range map[string]*atomic.Int32{"/pay": &s.pay, "/cart": &s.cart} {
			status.Store(http.StatusOK)
			routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })
		}
		s.rig = apprig.Start(t, s.config, routes)
		var err error
		s.public, err = record.Open(t.Context(), s.rig.Internal, nil, nil)
		probetest.Must(t, err)
		s.Actions = operator.New(operator.Options{
			Runner: s.rig.Runner, Evaluator: s.rig.Evaluator, Record: s.public, Store: s.rig.Internal,
			Logger: slog.New(slog.DiscardHandler),
		})
		time.Sleep(time.Minute)
		test(s)
	})
}

// answer has a journey get a status for three minutes, and returns the latest incident.
func (s *shop) answer(journey *atomic.Int32, status int32) alerting.Incident {
	s.t.Helper()
	journey.Store(status)
	time.Sleep(3 * time.Minute)
	incidents, err := s.rig.Store.Incidents(s.t.Context(), alerting.IncidentQuery{Kind: alerting.Availability, Limit: 1})
	probetest.Must(s.t, err)
	return incidents[0]
}

func (s *shop) retract(id string, undo bool) {
	s.t.Helper()
	_, err := s.Retract(s.t.Context(), retractions.Request{ID: id, By: "ada", Undo: undo})
	probetest.Must(s.t, err)
}

// failures returns how many count, and checks that the error budget in memory agrees with the store.
func (s *shop) failures() int64 {
	s.t.Helper()
	time.Sleep(11 * time.Second) // the budget is judged every ten seconds
	now := time.Now()
	stored, err := totals.Over(s.t.Context(), s.rig.Internal, totals.Query{Service: "checkout"}, now.Add(-time.Hour), now.Add(time.Hour))
	probetest.Must(s.t, err)
	status, _ := s.rig.Evaluator.Service("checkout")
	if status.Budget.Failed != stored.Failed || status.Budget.Leaked != stored.Leaked {
		s.t.Errorf("the budget counts %+v, and the store %+v", status.Budget.Counts, stored.Counts)
	}
	return stored.Failed
}

func TestEpisodesAreRetractedTogetherOrAlone(t *testing.T) {
	atTheShop(t, "episodes", func(s *shop) {
		s.answer(&s.pay, http.StatusBadGateway)
		s.answer(&s.pay, http.StatusOK)
		first := s.failures()
		s.answer(&s.pay, http.StatusBadGateway)
		incident := s.answer(&s.pay, http.StatusOK)
		both := s.failures()
		if incident.Recurrences != 1 || first == 0 || both <= first {
			s.t.Fatalf("%d and %d failures in %+v", first, both, incident.Episodes)
		}
		for _, step := range []struct {
			episode string
			undo    bool
			want    int64
		}{{"-2", false, first}, {"", false, 0}, {"", false, 0}, {"-1", true, first}, {"", true, both}, {"", true, both}} {
			s.retract(incident.ID+step.episode, step.undo)
			if got := s.failures(); got != step.want {
				s.t.Errorf("after %+v, %d failures count", step, got)
			}
		}
		if actions, _ := s.rig.Store.Actions(s.t.Context(), 10, 0); len(actions) != 4 {
			s.t.Errorf("recorded %+v, want only the four that changed something", actions)
		}
	})
}

func TestTheRunsOfARealOutageCountFromItsFirstAfterAFalseAlarm(t *testing.T) {
	atTheShop(t, "turning", func(s *shop) {
		s.retract(s.answer(&s.pay, http.StatusNotFound).ID, false)
		s.answer(&s.pay, http.StatusNotFound)
		if got := s.failures(); got != 0 {
			s.t.Errorf("%d failures of the false alarm count", got)
		}
		s.answer(&s.pay, http.StatusBadGateway)
		s.answer(&s.pay, http.StatusOK)
		runs, err := s.rig.Store.Runs(s.t.Context(), alerting.RunQuery{Journey: "pay", OnlyBad: true, Limit: 100})
		probetest.Must(s.t, err)
		var genuine int64
		for _, r := range runs {
			if r.Trigger == checks.Scheduled && r.Steps[0].Status == http.StatusBadGateway {
				genuine++
			}
		}
		if got := s.failures(); got != genuine || got == 0 {
			s.t.Errorf("%d failures count, want %d", got, genuine)
		}
	})
}

func TestARetractionFindsTheRunsOfARemovedJourneyAndSparesItsSibling(t *testing.T) {
	atTheShop(t, "removed", func(s *shop) {
		incident := s.answer(&s.pay, http.StatusNotFound)
		s.rig.Evaluator.Observe(failedRun("cart"), false)
		s.answer(&s.cart, http.StatusOK)
		withoutPay, _, _ := strings.Cut(s.config, "  - {name: pay")
		s.rig.Configure(withoutPay)
		s.retract(incident.ID, false)
		if got := s.failures(); got != 1 {
			s.t.Errorf("%d failures count, want the one of cart", got)
		}
	})
}

func TestTheRecordCatchesUpWithARetractionAfterACrash(t *testing.T) {
	atTheShop(t, "crash", func(s *shop) {
		incident := s.answer(&s.pay, http.StatusBadGateway)
		s.public.List([]record.Component{{Service: "checkout", Name: "Checkout"}}, incident.Since)
		s.public.CatchUp([]alerting.Incident{incident}, time.Now())
		r := incident.RetractionOf(incident.LatestEpisode())
		for _, r.Undone = range []bool{false, true} {
			s.rig.Evaluator.Retract([]alerting.Retraction{r}) // and probe dies before the record has heard of it
			<-s.rig.Store.Flushed()
			probetest.Must(s.t, s.FinishRetractions(s.t.Context()))
			if entry, found := s.public.Entry(incident.ID); !found || entry.IsShown() != r.Undone {
				s.t.Errorf("undone is %t, and the entry is %+v", r.Undone, entry)
			}
		}
	})
}

func failedRun(journey string) checks.Result {
	failure := &checks.Failure{Class: checks.ClassTimeout}
	return checks.Result{Journey: journey, StartedAt: time.Now(), Trigger: checks.Scheduled, Outcome: checks.Fail, Failure: failure}
}

func TestAnUndoIsConfirmedOnlyOnceUptimeHasFollowed(t *testing.T) {
	atTheShop(t, "undo", func(s *shop) {
		s.answer(&s.pay, http.StatusInternalServerError)
		id, failures := s.answer(&s.pay, http.StatusOK).ID, s.failures()
		s.retract(id, false)
		db, err := sql.Open("sqlite", s.rig.Path)
		probetest.Must(s.t, err)
		defer func() { _ = db.Close() }()
		alter := func(statement string) {
			synctest.Wait() // until the store is not writing
			_, err := db.ExecContext(s.t.Context(), statement)
			probetest.Must(s.t, err)
		}

		alter(`CREATE TRIGGER broken BEFORE DELETE ON retracted_runs BEGIN SELECT RAISE(ABORT, 'no room'); END`)
		for range 2 {
			_, err := s.Retract(s.t.Context(), retractions.Request{ID: id, By: "ada", Undo: true})
			if err == nil || !strings.Contains(err.Error(), "yet to follow") {
				s.t.Errorf("an undo that uptime has not followed gives %v", err)
			}
		}
		alter(`DROP TRIGGER broken`)
		time.Sleep(time.Minute)
		s.retract(id, true)
		if got := s.failures(); got != failures || got == 0 {
			s.t.Errorf("%d failures count, want %d", got, failures)
		}
	})
}
