package evaluator

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

// inbox is a notifier that passes on what it gets.
type inbox chan alerting.Notification

func (in inbox) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	for _, n := range batch {
		in <- n
	}
	return nil, nil
}

type rig struct {
	*Evaluator
	db    *store.Store
	pages inbox
}

// settingsFor gives each name a service with one journey, which one bad run puts in trouble.
func (r *rig) settingsFor(names ...string) Settings {
	options := alerting.Options{Destinations: []alerting.Destination{{Name: "oncall", Notifier: r.pages}}}
	for _, name := range names {
		journey := alerting.Journey{Name: name, Interval: 10 * time.Second, Timeout: time.Second, Rule: alerting.Rule{Consecutive: 1}}
		options.Services = append(options.Services, alerting.Service{Name: name, Journeys: []alerting.Journey{journey}})
	}
	return Settings{Engine: options}
}

func inVirtualTime(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(t.Context(), store.Options{Path: filepath.Join(t.TempDir(), "probe.db")})
		probetest.Must(t, err)
		defer func() { probetest.Must(t, db.Close(t.Context())) }()
		r := &rig{db: db, pages: make(inbox, 10)}
		settings := r.settingsFor("shop")
		outbox := alerting.NewOutbox(settings.Engine.Destinations, alerting.OutboxOptions{})
		defer outbox.Close(t.Context())
		r.Evaluator = New(Options{Settings: settings, Store: db, Outbox: outbox, Logger: slog.New(slog.DiscardHandler)})
		test(t, r)
	})
}

func (r *rig) fail(journey string) Observed {
	return r.Observe(checks.Result{
		Journey: journey, StartedAt: time.Now(), Trigger: checks.Scheduled, Outcome: checks.Fail,
		Failure: &checks.Failure{Step: "1", Class: checks.ClassConnect, Message: "refused"},
	}, false)
}

// answerQuestions stands in for the investigator until the test ends.
func (r *rig) answerQuestions(t *testing.T, explain func(alerting.Incident) Explanation) {
	go func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case q := <-r.Questions():
				for _, i := range q.Open {
					r.AddEvidence(explain(i))
				}
				q.Done()
			}
		}
	}()
}

func blameTheCable(i alerting.Incident) Explanation {
	evidence := &alerting.Evidence{Findings: []alerting.Finding{{Code: "cable", Text: "a cable is cut", Cause: true}}}
	return Explanation{IncidentID: i.ID, Recurrences: i.Recurrences, Evidence: evidence}
}

func TestTheFirstPageHasItsEvidenceAndIsStored(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.answerQuestions(t, blameTheCable)
		go r.Run(t.Context())
		start := time.Now()
		if observed := r.fail("shop"); !observed.Failing || observed.Run.Service != "shop" {
			t.Errorf("the run led to %+v", observed)
		}

		page := <-r.pages
		if cause, _ := page.Incident.Evidence.LikelyCause(); cause.Code != "cable" {
			t.Errorf("the first page has the evidence %+v", page.Incident.Evidence)
		}
		if took := time.Since(start); took >= evaluateEvery {
			t.Errorf("the page waited %s, as if for the next tick", took)
		}
		if _, found, err := r.db.Incident(t.Context(), page.Incident.ID); !found {
			t.Errorf("the incident was announced before it was stored: %v", err)
		}
	})
}

func TestSlowEvidenceHoldsUpNoInputAndAPageOnlyForAMoment(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		finish := make(chan struct{})
		r.answerQuestions(t, func(i alerting.Incident) Explanation {
			<-finish
			return blameTheCable(i)
		})
		start := time.Now()
		r.fail("shop")
		go r.Evaluate()
		synctest.Wait()
		r.fail("shop")
		if len(r.Services()) != 1 || time.Since(start) > 0 {
			t.Errorf("a run and a reader waited %s for the evidence", time.Since(start))
		}

		if page := <-r.pages; page.Incident.Evidence != nil || time.Since(start) >= 2*evidencePatience {
			t.Errorf("after %s, the page had the evidence %+v", time.Since(start), page.Incident.Evidence)
		}
		close(finish)
		synctest.Wait()
		r.Evaluate()
		if r.Snapshot().OpenIncidents()[0].Evidence == nil {
			t.Error("the evidence that came late was never used")
		}
	})
}

// slowly takes a share of the time for which a page waits.
func slowly(share float64) func(alerting.Incident) Explanation {
	return func(i alerting.Incident) Explanation {
		time.Sleep(time.Duration(share * float64(evidencePatience)))
		return blameTheCable(i)
	}
}

func TestPagesKeepTheEvidenceThatWasFoundInTime(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		services := []string{"shop", "search", "mail"}
		r.Configure(r.settingsFor(services...))
		r.answerQuestions(t, slowly(0.4))
		for _, name := range services {
			r.fail(name)
		}
		r.Evaluate()

		explained := 0
		for range services {
			if page := <-r.pages; page.Incident.Evidence != nil {
				explained++
			}
		}
		if explained != 2 {
			t.Errorf("%d pages had evidence, though there was time for 2", explained)
		}
		time.Sleep(evidencePatience) // for the last answer
	})
}

func TestALateAnswerDoesNotEndTheWaitOfTheNextPage(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.Configure(r.settingsFor("shop", "search"))
		shares := []float64{1.2, 0.1, 0.1}
		r.answerQuestions(t, func(i alerting.Incident) Explanation {
			share := shares[0]
			shares = shares[1:]
			return slowly(share)(i)
		})
		r.fail("shop")
		r.Evaluate()
		<-r.pages
		r.fail("search")
		r.Evaluate()

		for _, i := range r.Snapshot().OpenIncidents() {
			if i.Evidence == nil {
				t.Errorf("%s has no evidence, though there was time for it", i.Service)
			}
		}
		time.Sleep(evidencePatience) // for the last answer
	})
}

func TestEvidenceOfAnotherEpisodeIsNotUsed(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.answerQuestions(t, func(i alerting.Incident) Explanation {
			i.Recurrences++
			return blameTheCable(i)
		})
		r.fail("shop")
		r.Evaluate()
		if evidence := r.Snapshot().OpenIncidents()[0].Evidence; evidence != nil {
			t.Errorf("the incident has the evidence %+v", evidence)
		}
	})
}

func TestASnapshotNeverChangesAndTheNextShowsAnActionAtOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.answerQuestions(t, blameTheCable)
		r.fail("shop")
		r.Evaluate()
		before := r.Snapshot()
		if !before.IsOpen(alerting.Availability, "shop") || before.IsOpen(alerting.Monitor, "shop") {
			t.Fatalf("the open incidents are %+v", before.OpenIncidents())
		}

		r.Acknowledge(before.OpenIncidents()[0].ID, "the test")
		r.Silence(alerting.Silence{Service: "shop", Until: time.Now().Add(time.Minute)})
		after := r.Snapshot()
		if before.OpenIncidents()[0].AcknowledgedBy != "" || len(before.Silences()) > 0 {
			t.Error("the earlier snapshot has changed")
		}
		if after.OpenIncidents()[0].AcknowledgedBy != "the test" || len(after.Silences()) != 1 {
			t.Errorf("the later snapshot has %+v and %+v", after.OpenIncidents(), after.Silences())
		}
		time.Sleep(time.Minute)
		if silences := after.Silences(); len(silences) > 0 {
			t.Errorf("silences that have ended are listed: %+v", silences)
		}
	})
}

func TestInputsThatAreGivenTogetherAreEvaluatedTogether(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, r *rig) {
		r.answerQuestions(t, blameTheCable)
		r.fail("shop")
		r.Evaluate()
		<-r.pages

		r.Together(func() {
			r.Configure(r.settingsFor("shop", "search"))
			r.fail("search")
			if r.Snapshot().IsOpen(alerting.Availability, "search") {
				t.Error("an input was evaluated before the others were in")
			}
		})
		if open := r.Snapshot().OpenIncidents(); len(open) != 2 {
			t.Errorf("the open incidents are %+v", open)
		}
	})
}
